"""Give a worker back when its pods will not leave. None is ever forced."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..reports import by_message
from .ledger import Outcome
from .view import View

NOT_DRAINED = "not drained"
_NAMED = 3


def _obstacles(view: View, host: str) -> str:
    found = (view.state(host).get("worker") or {}).get("obstacles", [])
    more = f"; and {len(found) - _NAMED} more" if found[_NAMED:] else ""
    return "; ".join(found[:_NAMED]) + more


def seconds_left(view: View, host: str, began: float) -> float | None:
    """Return how long a drain may yet go without an eviction, or None if it needs none."""
    if not _obstacles(view, host) or view.is_suspect(host):
        return None
    idle = view.state(host)["worker"]["idle_for"] if view.is_held(host) else 0
    return float(view.options.drain_timeout - min(idle, view.cluster.now - began))


def give_up(view: View, hosts: Sequence[str], began: float, outcome: Outcome) -> bool:
    """Give back the held nodes whose drains have stalled, and say whether there were any."""
    lefts = {host: seconds_left(view, host, began) for host in hosts if view.is_held(host)}
    stalled = [host for host, left in lefts.items() if left is not None and left <= 0]
    for host in stalled:
        outcome.note(host, NOT_DRAINED, _obstacles(view, host))
        outcome.note(host, "left out", "its pods did not leave", step=None)
        outcome.result["resume"].append(view.cluster.node_name(host))
    return bool(stalled)


def shorten_wait(view: View, hosts: Sequence[str], began: float, outcome: Outcome) -> None:
    ends = [left for host in hosts if (left := seconds_left(view, host, began)) is not None]
    outcome.result["wait"] = max(1, math.ceil(min([outcome.result["wait"], *ends])))


def warnings(view: View, hosts: Sequence[str]) -> list[str]:
    """Name the nodes whose drains would stall as things are."""
    stuck = [host for host in hosts if (view.state(host).get("worker") or {}).get("stuck")]
    return by_message([(h, f"will not drain while {_obstacles(view, h)}.") for h in stuck])
