"""Decide which pods may leave their nodes now, and say why the others may not.

Motley notes on a node, before it evicts, how many of the pod's siblings were ready. The node counts
as busy until as many are ready again, so a killed run loses track of no replacement.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

from . import marks, names, pods
from .pods import Object
from .snapshot import Snapshot

_COLLECTIONS = {
    ("apps/v1", "ReplicaSet"): "/apis/apps/v1/namespaces/{}/replicasets/{}",
    ("apps/v1", "StatefulSet"): "/apis/apps/v1/namespaces/{}/statefulsets/{}",
    ("v1", "ReplicationController"): "/api/v1/namespaces/{}/replicationcontrollers/{}",
}


class Obstacle(NamedTuple):
    text: str
    lasting: bool = False  # It will not pass unless somebody acts.


class Evictions:
    def __init__(self, snapshot: Snapshot) -> None:
        self._now = snapshot
        self._spent: Counter[object] = Counter()  # By budget, workload or owner, since then.

    def leaving(self, node: str) -> list[Object]:
        """Return the pods that must go before a node is empty."""
        return [pod for pod in self._now.on[node] if not pods.is_fixture(pod)]

    def obstacle(self, pod: Object) -> Obstacle | None:
        """Say why a pod is not to be evicted now."""
        name = f"pod {pods.name(pod)}"
        if pods.is_ending(pod):
            return Obstacle(f"{name} has not finished ending")
        if anchor := pods.anchor(pod, self._now.local_claims):
            return Obstacle(f"{name} {anchor}", lasting=True)
        budgets = self._now.budgets(pod)
        if budgets[1:]:
            both = " and ".join(map(pods.name, budgets))
            return Obstacle(f"{name} is under several disruption budgets ({both})", lasting=True)
        if not pods.is_ready(pod):
            return None  # Its going takes no replica away, and the API server has the last word.
        for budget in budgets:
            status = budget.get("status") or {}
            if status.get("disruptionsAllowed", 0) <= self._spent[budget["metadata"]["uid"]]:
                whole = status.get("currentHealthy", 0) >= status.get("expectedPods", 1)
                text = f"the disruption budget {pods.name(budget)} allows no eviction of {name}"
                return Obstacle(text, whole and not status.get("disruptionsAllowed"))
        workload = self._now.workload(pod)
        floor = self._now.coverage[workload]["floor"] if workload else None
        if floor is not None:
            present, ready = self._counts[workload]
            if ready - self._spent[workload] <= floor:
                text = f"without {name}, {workload} would have fewer than its {floor} replicas"
                return Obstacle(text, lasting=present <= floor)
        # Where nothing else sets the pace, one pod of a controller goes at a time.
        uid = None if budgets or floor is not None else pods.owner(pod).get("uid")
        if uid and (self._spent[uid] or uid in self._awaited):
            return Obstacle(f"{name} waits until a sibling has been replaced")
        return None

    def spend(self, pod: Object) -> None:
        """Count an eviction that the snapshot does not show."""
        if pods.is_ready(pod):
            budgets = [budget["metadata"]["uid"] for budget in self._now.budgets(pod)]
            self._spent.update([*budgets, self._now.workload(pod), pods.owner(pod).get("uid")])

    def note(self, pod: Object) -> dict[str, Any]:
        """Return what to note on the node before this pod is evicted, by its owner."""
        owner = pods.owner(pod)
        if not owner or owner["kind"] == "Job" or not pods.is_ready(pod):
            return {}
        path = _COLLECTIONS.get((owner["apiVersion"], owner["kind"]), "")
        workload = self._now.workload(pod)
        return {
            owner["uid"]: {
                "pod": pods.name(pod),
                "path": path.format(pod["metadata"]["namespace"], owner["name"]),
                "ready": sum(map(pods.is_ready, self._now.of_owner[owner["uid"]])),
                # Room was kept for every one of these, so none is given up for lack of it.
                "all": bool(workload and self._now.coverage[workload]["floor"] is None),
            }
        }

    def unreplaced(self, node: str) -> dict[str, str]:
        """Return, by owner, a pod evicted from the node whose replacement is not ready."""
        if not marks.hold(self._now.nodes[node]):
            return {}
        found = {}
        for uid, was in marks.noted(self._now.nodes[node], names.EVICTED).get("owners", {}).items():
            siblings = self._now.of_owner[uid]
            size = self._now.size(was["path"]) if was["path"] else len(siblings)
            settled = sum(
                pods.is_ready(pod) or (pods.is_unschedulable(pod) and not was["all"])
                for pod in siblings
            )
            if settled < min(was["ready"], was["ready"] if size is None else size):
                found[uid] = was["pod"]
        return found

    @cached_property
    def _awaited(self) -> set[str]:
        return {uid for node in self._now.nodes for uid in self.unreplaced(node)}

    @cached_property
    def _counts(self) -> dict[str | None, tuple[int, int]]:
        return {
            name: (sum(not pods.is_ending(pod) for pod in each), sum(map(pods.is_ready, each)))
            for name, each in self._now.of_workload.items()
        }
