"""The cluster's nodes, pods and disruption budgets at one moment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from . import names, pods
from .kubectl import Kubectl
from .pods import Object

# For each workload that must keep running: {source: [kind, namespace, name] or None, floor}.
# No eviction takes it below `floor` ready pods. None leaves that to its disruption budget.
Coverage = Mapping[str, Mapping[str, Any]]
_LIVE = "/api/v1/pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed"


class Snapshot:
    """Each part is read when it is first needed."""

    def __init__(self, kubectl: Kubectl, coverage: Coverage) -> None:
        self._kubectl, self.coverage = kubectl, coverage
        # Nodes first: one seen cordoned gets no pod that the listing after it could miss.
        self.nodes = {node["metadata"]["name"]: node for node in kubectl.items("/api/v1/nodes")}
        self._sizes: dict[str, int | None] = {}

    @cached_property
    def pods(self) -> list[Object]:
        return [pod for pod in self._kubectl.items(_LIVE) if not pods.is_gate(pod)]

    @cached_property
    def on(self) -> Mapping[str, list[Object]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod["spec"].get("nodeName", "")].append(pod)
        return found

    @cached_property
    def of_owner(self) -> Mapping[str, list[Object]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pods.owner(pod).get("uid", "")].append(pod)
        return found

    @cached_property
    def sources(self) -> dict[str, Object]:
        """The live Deployment or StatefulSet of each workload that names one, if it is there."""
        found: dict[str, Object] = {}
        for workload, each in self.coverage.items():
            if each["source"]:
                kind, namespace, name = each["source"]
                path = f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s/{name}"
                if live := self._kubectl.get(path):
                    found[workload] = live
        return found

    def workload(self, pod: Object) -> str | None:
        """Return the contract that keeps room for a pod."""
        for name, source in self.sources.items():
            near = source["metadata"]["namespace"] == pod["metadata"]["namespace"]
            if near and pods.selects(source["spec"]["selector"], pod):
                return name
        return self._by_label.get(pods.labels(pod).get(names.WORKLOAD, ""))

    @cached_property
    def _by_label(self) -> dict[str, str]:
        return {names.label_value(name): name for name in self.coverage}

    @cached_property
    def of_workload(self) -> Mapping[str | None, list[Object]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[self.workload(pod)].append(pod)
        return found

    def budgets(self, pod: Object) -> list[Object]:
        near = self._budgets[pod["metadata"]["namespace"]]
        return [budget for budget in near if pods.selects(budget["spec"].get("selector"), pod)]

    @cached_property
    def _budgets(self) -> Mapping[str, list[Object]]:
        found: dict[str, list[Object]] = defaultdict(list)
        for budget in self._kubectl.items("/apis/policy/v1/poddisruptionbudgets"):
            found[budget["metadata"]["namespace"]].append(budget)
        return found

    @cached_property
    def local_claims(self) -> dict[tuple[str, str], str]:
        volumes = (volume for pod in self.pods for volume in pod["spec"].get("volumes") or [])
        if not any("persistentVolumeClaim" in volume for volume in volumes):
            return {}
        return {
            (claim["namespace"], claim["name"]): volume["metadata"]["name"]
            for volume in self._kubectl.items("/api/v1/persistentvolumes")
            if (claim := volume["spec"].get("claimRef"))
            and volume["spec"].keys() & {"local", "hostPath"}
        }

    def size(self, path: str) -> int | None:
        """Return how many pods the controller at a path wants, if it says."""
        if path not in self._sizes:
            found = self._kubectl.get(path)
            self._sizes[path] = 0 if found is None else found["spec"].get("replicas")
        return self._sizes[path]
