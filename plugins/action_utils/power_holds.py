"""Keep work off nodes while they have no power, and let them back in."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils import power
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.hostlist import abbreviate
from ..plugin_utils.rollout import gating
from ..plugin_utils.rollout.options import SETTINGS, parse_options
from ..plugin_utils.rollout.view import State, View
from . import schedulers
from .cluster import ClusterAction

_POLL_SECONDS = 5


class Holds:
    """Each method raises MotleyError if the scheduler or the ledger cannot be asked."""

    def __init__(self, action: ClusterAction, hosts: Collection[str]) -> None:
        self._action = action
        workers = set(action.group("kubernetes_worker"))
        kinds = {"kubernetes" if host in workers else "slurm" for host in hosts}
        self._only = kinds.pop() if len(kinds) == 1 else None
        self._answer: dict[str, Any] = {}
        self._boots: dict[str, str | None] = {}
        self.changed = False

    @cached_property
    def _cluster(self) -> Cluster:
        return self._action.cluster()

    def _ask(self, only: str | None = None, **args: Any) -> dict[str, Any]:
        self._answer = schedulers.ask(self._action, only, purpose=power.PURPOSE, **args)
        self.changed |= self._answer["changed"]
        return self._answer

    def state(self, host: str) -> State | None:
        found: State | None = self._answer["states"].get(self._cluster.node_name(host))
        return found

    @property
    def any_asleep(self) -> bool:
        return any(state["asleep"] for state in self._answer["states"].values())

    def held(self, hosts: Collection[str]) -> list[str]:
        """Return those under this playbook's hold, and note the boot that each is in."""
        states = (self._answer or self._ask(self._only))["states"]
        if not any(state["held_for"] == power.PURPOSE for state in states.values()):
            return []  # Without a look at the ledger, of which there may be none.
        found = {host: self.state(host) for host in hosts}
        ours = {h: s["boot"] for h, s in found.items() if s and s["held_for"] == power.PURPOSE}
        self._boots.update(ours)
        return list(ours)

    def view(self) -> View:
        answer = self._ask()  # Both schedulers, since the budget is the whole cluster's.
        options = parse_options(self._action.settings(SETTINGS))
        return View(self._cluster, answer["states"], options, gating.MODE, answer.get("kubernetes"))

    def drain(self, reasons: Mapping[str, str]) -> list[str]:
        """Hold the nodes that nobody holds, and return them."""
        names = {self._cluster.node_name(host): host for host in reasons}
        free = {h: (self.state(h) or {}).get("held_for") != power.PURPOSE for h in reasons}
        orders = {node: reasons[host] for node, host in names.items() if free[host]}
        if not orders:
            return []
        answer = self._ask(self._only, drain=orders, fence=self._cluster.fence)
        return [names[node] for node in answer["changed_nodes"]]

    def lift(self, hosts: Sequence[str]) -> None:
        if hosts:
            self._ask(self._only, resume=[self._cluster.node_name(host) for host in hosts])

    def lift_when_back(self, hosts: Sequence[str], booting: Collection[str], seconds: int) -> None:
        """Return each node to service as it comes back, for so long."""
        deadline, told = time.monotonic() + seconds, False
        old = {host: self._boots.get(host) if host in booting else None for host in hosts}
        while True:
            self._ask(self._only)
            states = {host: self.state(host) for host in hosts}
            ours = {h: s for h, s in states.items() if s and s["held_for"] == power.PURPOSE}
            back = [host for host, state in ours.items() if power.is_back(state, old[host])]
            self.lift(back)
            hosts = sorted(ours.keys() - set(back))
            if not hosts or time.monotonic() >= deadline:
                return
            if not told:
                told = True
                Display().display(f"motley: waiting up to {seconds} s for {abbreviate(hosts)}.")
            time.sleep(_POLL_SECONDS)
            self._action.stop_if_orphaned()
