"""A container: a plain process on the node, or only the claim that something runs."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from .api import Object, now

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _expand(text: str, variables: Mapping[str, str]) -> str:
    """Replace $(NAME) and $$, as the real kubelet does in commands and variables."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[1] is None else variables.get(m[1], m[0]), text
    )


def _field(pod: Object, path: str) -> str:
    if keyed := re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", path):
        return str(pod["metadata"].get(keyed[1], {}).get(keyed[2], ""))
    section, name = path.split(".")
    return str(pod[section].get(name, ""))


def _on_node(argv: Sequence[str]) -> list[str]:
    # Like chroot, env exits with 127 where it finds no such program.
    return ["env", "--", *argv[2:]] if list(argv[:2]) == ["chroot", "/host"] else list(argv)


class Container:
    def __init__(self, spec: Object, log: Path) -> None:
        self.spec, self.log = spec, log
        self.gpus: list[str] = []
        self.state: Object = {"waiting": {"reason": "ContainerCreating"}}
        self._words = [*spec.get("command", []), *spec.get("args", [])]
        self._process: subprocess.Popen[Any] | None = None
        self._options: Object = {}
        self._probe: Object = {}
        self._probe_at = 0.0
        self._passes = True

    @property
    def is_running(self) -> bool:
        return "running" in self.state

    @property
    def is_probed(self) -> bool:
        return self.is_running and bool(self._probe)

    def has_process(self, pod: Object) -> bool:
        return pod["spec"]["restartPolicy"] == "Never" and bool(self._words)

    def start(self, pod: Object, on_exit: Callable[[], None]) -> None:
        if "missing" in self.spec["image"]:
            message = f'Back-off pulling image "{self.spec["image"]}"'
            self.state = {"waiting": {"reason": "ImagePullBackOff", "message": message}}
            return
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch()
        self.state = {"running": {"startedAt": now()}}
        if not self.has_process(pod):
            return
        try:
            self._run(pod)
        except (OSError, ValueError) as error:
            self.end(128, reason="StartError", message=str(error))
        else:
            Thread(target=self._wait, args=[on_exit], daemon=True).start()

    def is_ready(self) -> bool:
        if self.is_probed and time.monotonic() >= self._probe_at:
            argv, timeout = _on_node(self._probe["exec"]["command"]), self._probe["timeoutSeconds"]
            try:
                subprocess.run(
                    argv, stdout=subprocess.DEVNULL, timeout=timeout, check=True, **self._options
                )
                self._passes = True
            except (OSError, subprocess.SubprocessError):
                self._passes = False
            self._probe_at = time.monotonic() + self._probe["periodSeconds"]
        return self.is_running and self._passes

    def stop(self, grace_s: float) -> None:
        if self._process:
            self.send(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace_s)
            self.send(signal.SIGKILL)
            while self.is_running:
                time.sleep(0.02)
        elif self.is_running:
            self.end(0)

    def send(self, number: int) -> None:
        if self._process and self.is_running:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)

    def end(self, code: int, **more: str) -> None:
        ended = {"exitCode": code, "reason": "Error" if code else "Completed", "finishedAt": now()}
        self.state = {"terminated": {**self.state.get("running", {}), **ended, **more}}

    def _run(self, pod: Object) -> None:
        security = {
            **pod["spec"].get("securityContext", {}),
            **self.spec.get("securityContext", {}),
        }
        variables = {}
        if self.gpus or not security.get("privileged"):
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus)
            variables["NVIDIA_VISIBLE_DEVICES"] = ",".join(self.gpus) or "void"
        for each in self.spec.get("env", []):
            if "valueFrom" not in each:
                variables[each["name"]] = _expand(each.get("value", ""), variables)
            elif "fieldRef" in each["valueFrom"]:
                variables[each["name"]] = _field(pod, each["valueFrom"]["fieldRef"]["fieldPath"])
            else:
                raise ValueError(f"The lab's kubelet cannot set {each['name']}: use a fieldRef.")
        self._options = {
            "env": {"PATH": _PATH, "HOME": "/root", **variables},
            "cwd": self.spec.get("workingDir", "/"),
            "user": security.get("runAsUser"),
            "group": security.get("runAsGroup"),
            "stdin": subprocess.DEVNULL,
            "stderr": subprocess.STDOUT,
            "start_new_session": True,
        }
        if "exec" in self.spec.get("readinessProbe", {}):
            self._probe, self._passes = self.spec["readinessProbe"], False
            self._probe_at = time.monotonic() + self._probe.get("initialDelaySeconds", 0)
        with self.log.open("wb") as log:
            argv = _on_node([_expand(word, variables) for word in self._words])
            self._process = subprocess.Popen(argv, stdout=log, **self._options)

    def _wait(self, on_exit: Callable[[], None]) -> None:
        assert self._process
        code = self._process.wait()
        # What a container has started ends with it.
        self.send(signal.SIGKILL)
        self.end(code if code >= 0 else 128 - code)
        on_exit()
