"""One pod's life on the node, from its admission to its deletion."""

from __future__ import annotations

import math
import shutil
import time
from pathlib import Path
from threading import Event

from .api import MERGE, ApiError, Object, complain, now
from .container import Container
from .devices import RejectionError, is_plugin
from .node import Node

# Annotations with a number of seconds, or "never".
READY_AFTER = "lab.motley.cluster/ready-after"
STOP_AFTER = "lab.motley.cluster/stop-after"
_START_S = 0.3
_ENDED = ("Succeeded", "Failed")


class Pod:
    def __init__(self, node: Node, pod: Object, logs: Path) -> None:
        """Admit a pod. `run` then does the rest, in a thread of its own."""
        self.object, self._node, self._devices = pod, node, node.devices
        metadata = pod["metadata"]
        self._uid = metadata["uid"]
        self._path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        self._logs = logs / f"{metadata['namespace']}_{metadata['name']}_{self._uid}"
        self.containers = {
            each["name"]: Container(each, self._logs / f"{each['name']}.log")
            for each in pod["spec"]["containers"]
        }
        self._wake, self._gone = Event(), False
        self._born, self._start_time = time.monotonic(), pod["status"].get("startTime") or now()
        self._failure: Object = {}
        self._sent: Object = {}
        self._since = {
            (each["type"], each["status"]): each.get("lastTransitionTime")
            for each in pod["status"].get("conditions", [])
        }
        self._was_ready = ("Ready", "True") in self._since
        if pod["status"]["phase"] not in _ENDED:
            self._admit(pod["status"]["phase"] == "Running")

    def update(self, pod: Object) -> None:
        self.object = pod
        self._wake.set()

    def forget(self) -> None:
        """The API server no longer has it."""
        self._gone = True
        self._wake.set()

    def run(self) -> None:
        if self.object["status"]["phase"] == "Pending" and not self._failure:
            self._report()
            time.sleep(_START_S)
            if not self._is_leaving():
                self._start()
        while not self._is_leaving():
            self._wake.clear()
            pause = self._tend()
            if not self._is_leaving():
                self._wake.wait(min(pause, 3600))
        self._leave()

    def _is_leaving(self) -> bool:
        return self._gone or "deletionTimestamp" in self.object["metadata"]

    def _seconds(self, annotation: str, default: float) -> float:
        value = self.object["metadata"].get("annotations", {}).get(annotation, default)
        return math.inf if value == "never" else float(value)

    def _admit(self, running: bool) -> None:
        try:
            for container in self.containers.values():
                for name, count in container.spec["resources"].get("limits", {}).items():
                    if "/" in name:
                        container.gpus += self._devices.grant(self._uid, name, int(count), running)
        except RejectionError as error:
            self._failure = {"reason": "UnexpectedAdmissionError", "message": str(error)}
            self._devices.release(self._uid)
            self.containers = {}
        if not running:
            return
        # This kubelet has been restarted, and the processes of the one before went with it.
        shown = {e["name"]: e["state"] for e in self.object["status"].get("containerStatuses", [])}
        for name, container in self.containers.items():
            container.state = shown.get(name) or {"running": {}}
            if container.is_running and container.has_process(self.object):
                container.end(137)
        if is_plugin(self.object):
            self._devices.register(self._uid)

    def _start(self) -> None:
        for container in self.containers.values():
            container.start(self.object, self._wake.set)
        if is_plugin(self.object) and self._phase() == "Running":
            self._devices.register(self._uid)

    def _stop(self, grace_s: float) -> None:
        for container in self.containers.values():
            container.stop(grace_s)
        self._devices.release(self._uid)

    def _tend(self) -> float:
        """Bring the status up to date, and return how long it can be left alone."""
        if self.object["status"]["phase"] in _ENDED:
            self._stop(0)
            return math.inf
        age, spec = time.monotonic() - self._born, self.object["spec"]
        deadline = spec.get("activeDeadlineSeconds", math.inf)
        if age >= deadline and self._phase() not in _ENDED:
            message = "Pod was active on the node longer than the specified deadline"
            self._failure = {"reason": "DeadlineExceeded", "message": message}
            self._stop(spec["terminationGracePeriodSeconds"])
        ready_after = self._seconds(READY_AFTER, 1)
        self._report(
            may_be_ready=age >= ready_after or (self._was_ready and ready_after < math.inf)
        )
        pauses = [moment - age for moment in (deadline, ready_after) if moment > age]
        pauses += [0.5 for container in self.containers.values() if container.is_probed]
        return min(pauses, default=math.inf)

    def _leave(self) -> None:
        began = time.monotonic()
        while not self._gone and time.monotonic() < began + self._seconds(STOP_AFTER, 0):
            time.sleep(0.2)
        self._stop(self.object["metadata"].get("deletionGracePeriodSeconds", 0))
        if not self._gone and self.object["status"]["phase"] not in _ENDED:
            self._report()
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self._uid}}
        self._insist("DELETE", self._path, options, "application/json")
        shutil.rmtree(self._logs, ignore_errors=True)

    def _phase(self) -> str:
        states = [container.state for container in self.containers.values()]
        if self._failure:
            return "Failed"
        if any("waiting" in state for state in states):
            return "Pending"
        if any("running" in state for state in states):
            return "Running"
        return "Failed" if any(state["terminated"]["exitCode"] for state in states) else "Succeeded"

    def _report(self, may_be_ready: bool = False) -> None:
        ready = {name: each.is_ready() and may_be_ready for name, each in self.containers.items()}
        # Before the states, so that a pod has never ended while a container still runs.
        phase = self._phase()
        if phase in _ENDED:
            self._devices.release(self._uid)
        state = str(phase == "Running" and all(ready.values()))
        conditions = {"Initialized": "True", "ContainersReady": state, "Ready": state}
        self._since = {pair: self._since.get(pair) or now() for pair in conditions.items()}
        status = {
            "phase": phase,
            "startTime": self._start_time,
            "hostIP": self._node.address,
            "conditions": [
                {"type": kind, "status": state, "lastTransitionTime": since}
                for (kind, state), since in self._since.items()
            ],
            "containerStatuses": [
                {
                    "name": name,
                    "image": container.spec["image"],
                    "state": container.state,
                    "started": container.is_running,
                    "ready": ready[name] and container.is_running,
                }
                for name, container in self.containers.items()
            ],
            **self._failure,
        }
        if status != self._sent:
            patch = {"metadata": {"uid": self._uid}, "status": status}
            self._insist("PATCH", f"{self._path}/status", patch, MERGE)
            self._sent = status

    def _insist(self, method: str, path: str, body: Object, kind: str) -> None:
        while not self._gone:
            try:
                self._node.api.call(method, path, body, kind)
            except ApiError as error:
                complain(error)
                if not 400 <= error.status < 429:
                    time.sleep(2)
                    continue
            return
