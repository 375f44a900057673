"""The containerd that systemd runs, which need not be the one on PATH, and its pods."""

from __future__ import annotations

import json
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import services
from ..command import attempt, wait_until, which
from ..errors import MotleyError
from . import units
from .toml import Document, TomlError

UNIT = "containerd.service"
CONFIG = Path("/etc/containerd/config.toml")
SOCKET = "/run/containerd/containerd.sock"
_START_SECONDS = 120


class Daemon(NamedTuple):
    program: str
    flags: dict[str, str]
    version: tuple[int, int]
    running: bool

    @property
    def config(self) -> Path:
        return Path("/", self.flags.get("config") or self.flags.get("c") or CONFIG)

    def dump(self, path: Path | None = None) -> Document:
        """Return the settings that it would run with, given this file or its own."""
        output = attempt([self.program, "--config", str(path or self.config), "config", "dump"])
        if output.code:
            said = output.err.strip().splitlines()[-1:] or [f"exit status {output.code}"]
            raise MotleyError(f"{self.program} cannot read its configuration: {said[0]}.")
        try:
            return Document(output.out)
        except TomlError as error:
            raise MotleyError(f"Cannot read '{self.program} config dump', {error}.") from None

    def address(self, dump: Document) -> str:
        moved = dump.get(("plugins", "io.containerd.server.v1.grpc", "address"))
        flag = self.flags.get("address") or self.flags.get("a")
        return str(flag or moved or dump.get(("grpc", "address")) or SOCKET)

    def pod_drivers(self, dump: Document) -> set[str]:
        """Return the cgroup driver of each container that the kubelet has here."""
        state = Path(self.flags.get("state") or dump.get(("state",)) or "/run/containerd")
        found = set()
        for path in state.glob("io.containerd.runtime.v2.task/k8s.io/*/config.json"):
            with suppress(OSError, ValueError, KeyError):
                # slice:prefix:name under systemd, and a path otherwise.
                cgroup = json.loads(path.read_bytes())["linux"]["cgroupsPath"]
                found.add("systemd" if cgroup.count(":") == 2 else "cgroupfs")
        return found

    def serves(self, address: str) -> bool:
        """containerd stays up even when its CRI plugin has refused its settings."""
        beside = Path(self.program).with_name("ctr")
        ctr = str(beside) if beside.exists() else which("ctr")
        if not ctr:
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(address) == 0
        listed = attempt([ctr, "--address", address, "plugins", "ls"], timeout=60).out
        return bool(re.search(r"^io\.containerd\.grpc\.v1 +cri +.* ok *$", listed, re.M))

    def restart(self, address: str) -> None:
        try:
            services.control("restart", UNIT)
            if wait_until(lambda: self.serves(address), _START_SECONDS):
                return
        except MotleyError:
            pass
        raise MotleyError(f"containerd does not serve the kubelet: {units.last_words(UNIT)}.")


def find() -> Daemon | None:
    if not units.exists(UNIT):
        return None
    main = units.show(UNIT, "MainPID").get("MainPID")
    process = next((each for each in units.processes("containerd") if str(each.pid) == main), None)
    argv: Sequence[str] = process.argv if process else units.command(units.text(UNIT))
    program = process.program if process else which(argv[0]) if argv else None
    said = attempt([program, "--version"]).out if program else ""
    version = re.search(r" v?(\d+)\.(\d+)\.\d", said)
    if not (program and version):
        raise MotleyError(
            f"{UNIT} starts {' '.join(argv) or 'nothing'}, which does not answer --version as "
            "containerd does. Mend the unit, or set container_runtime_manage: false."
        )
    return Daemon(program, units.flags(argv), (int(version[1]), int(version[2])), bool(process))


def restart_harm() -> str | None:
    """Containers outlive containerd, unless its unit, or the kubelet's, says otherwise."""
    shown = units.show(UNIT, "KillMode", "RequiredBy", "BoundBy")
    if shown.get("KillMode", "process") != "process":
        return f"its unit has KillMode={shown['KillMode']}, so a restart would end them"
    if "kubelet.service" in f"{shown.get('RequiredBy')} {shown.get('BoundBy')}".split():
        return "the kubelet's unit requires it, and would restart with it"
    return None
