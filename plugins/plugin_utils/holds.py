"""Why a node is kept out of service between runs.

A node's `hold` in the ledger is None, or {why, reason, by, time}. The ledger is the truth: `site`
drains a held node again if somebody has resumed it. A hold may also have `was`, the hold of a new
node that a repair has replaced, and `anew`, which gives the node motley_release as if it were new.
With `technician`, a diskless node boots the technician image.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.values import parse_text
from .cluster import Cluster

Hold = Mapping[str, Any]
JOINING = "joining"  # It is new, and has yet to pass the gates.
DIFFERS = "differs"  # It is new and unlike its pool, and waits for `accept`.
REPAIR = "repair"  # A technician has it.
CHANGED = "changed"  # Its parts were accepted, and have yet to pass the gates.
NEW = (JOINING, DIFFERS)  # These have never served.
DUE = (JOINING, CHANGED)  # `site` runs the gates on these.
_WAY_ON = {
    **dict.fromkeys(DUE, "'site' runs its gates"),
    DIFFERS: "if that is meant, run 'accept' on it",
    REPAIR: "'repair' with -e motley_repaired=true returns it",
}
_LONGEST = 200


def make(why: str, reason: str, by: str, now: float) -> dict[str, Any]:
    return {"why": why, "reason": reason, "by": by, "time": now}


def parse_reason(value: object) -> str:
    """Slurm lists a node on one line, and its reason is a part of that."""
    reason = "" if value is None else " ".join(parse_text(value, "motley_reason").split())
    if not reason.isprintable():
        raise InputError(f"motley_reason is {value!r}. Write it without control characters.")
    return reason


def why(cluster: Cluster, host: str) -> str | None:
    return (cluster.stored(host, "hold") or {}).get("why")


def describe(hold: Hold) -> str:
    way_on = f"; {_WAY_ON[hold['why']]}" if hold["why"] in _WAY_ON else ""
    return f"held ({hold['why']}: {hold['reason']}){way_on}"


def event(host: str, hold: Hold) -> dict[str, str]:
    detail = f"{hold['why']}, by {hold['by']}: {hold['reason']}"
    return {"host": host, "kind": "held", "detail": detail}


def order(hold: Hold) -> dict[str, str]:
    """Return a hold as the scheduler takes it."""
    return {"why": hold["why"], "reason": hold["reason"][:_LONGEST]}


def orders(cluster: Cluster) -> dict[str, dict[str, str]]:
    """Return every hold, by the scheduler's name for its node."""
    found = {}
    for host in cluster.compute:
        if hold := cluster.stored(host, "hold"):
            if hold["why"] in DUE and host in cluster.faults:
                hold = {**hold, "reason": "; ".join(cluster.faults[host])}
            found[cluster.node_name(host)] = order(hold)
    return found
