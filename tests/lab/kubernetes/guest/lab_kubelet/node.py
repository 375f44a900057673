"""The Node object and its lease."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from .api import APPLY, MERGE, Api, ApiError, Object, complain, now
from .devices import GPU, Devices

_RENEW_S = 10
# The real kubelet's default threshold for evictions.
_KEPT_KIB = 100 * 1024
_CONDITIONS = {
    "MemoryPressure": ("False", "KubeletHasSufficientMemory"),
    "DiskPressure": ("False", "KubeletHasNoDiskPressure"),
    "PIDPressure": ("False", "KubeletHasSufficientPID"),
    "Ready": ("True", "KubeletReady"),
}


@dataclass
class Node:
    api: Api
    devices: Devices
    name: str
    address: str
    port: int
    version: str
    _reported: Object | None = None

    def register(self) -> None:
        labels = {"hostname": self.name, "os": "linux", "arch": _architecture()}
        labels = {f"kubernetes.io/{key}": value for key, value in labels.items()}
        while True:
            try:
                node = {"metadata": {"name": self.name, "labels": labels}}
                self.api.call("POST", "/api/v1/nodes", node)
            except ApiError as error:
                if error.status != 409:
                    complain(error)
                    time.sleep(2)
                    continue
            return

    def keep_alive(self) -> None:
        """As with the real kubelet, a Node that is deleted stays away until a restart."""
        while True:
            self.devices.changed.clear()
            try:
                self._report()
            except ApiError as error:
                complain(error)
            self.devices.changed.wait(_RENEW_S)

    def _report(self) -> None:
        path = f"/api/v1/nodes/{self.name}"
        node = self.api.call("GET", path)
        shown = node["status"]
        self.devices.known |= GPU in shown.get("capacity", {})
        status = self._status(shown)
        if self._reported != status or _states(shown) != _states(status):
            self.api.call("PATCH", f"{path}/status", {"status": status}, MERGE)
            self._reported = status
        owner = {"apiVersion": "v1", "kind": "Node", "name": self.name}
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {
                "name": self.name,
                "ownerReferences": [{**owner, "uid": node["metadata"]["uid"]}],
            },
            "spec": {
                "holderIdentity": self.name,
                "leaseDurationSeconds": 4 * _RENEW_S,
                "renewTime": now("%Y-%m-%dT%H:%M:%S.%fZ"),
            },
        }
        leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
        self.api.call("PATCH", f"{leases}/{self.name}?fieldManager=kubelet", lease, APPLY)

    def _status(self, shown: Object) -> Object:
        cpus = len(re.findall(r"^processor\b", Path("/proc/cpuinfo").read_text(), re.M))
        memory = int(re.findall(r"^MemTotal: +(\d+)", Path("/proc/meminfo").read_text(), re.M)[0])
        room = {"cpu": str(cpus), "memory": f"{memory}Ki", "ephemeral-storage": "100Gi"}
        room["pods"] = "110"
        if self.devices.known:
            room[GPU] = str(len(self.devices.healthy()))
        since = {
            (each["type"], each["status"]): each.get("lastTransitionTime")
            for each in shown.get("conditions", [])
        }
        return {
            "capacity": room,
            "allocatable": {**room, "memory": f"{memory - _KEPT_KIB}Ki"},
            "addresses": [
                {"type": "InternalIP", "address": self.address},
                {"type": "Hostname", "address": self.name},
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
            "nodeInfo": {
                "kubeletVersion": self.version,
                "kernelVersion": os.uname().release,
                "operatingSystem": "linux",
                "architecture": _architecture(),
            },
            "conditions": [
                {
                    "type": kind,
                    "status": state,
                    "reason": reason,
                    "message": None,
                    "lastTransitionTime": since.get((kind, state)) or now(),
                }
                for kind, (state, reason) in _CONDITIONS.items()
            ],
        }


def _architecture() -> str:
    return {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]


def _states(status: Object) -> dict[str, str]:
    return {each["type"]: each["status"] for each in status.get("conditions", [])}
