"""Machines that are only a power switch, behind simulated BMCs on loopback."""

from __future__ import annotations

import os
import shlex
import socket
from pathlib import Path

from tests.lab import bmc
from tests.lab.files import write

# A machine with the file NAME.deaf ignores a request to shut down.
_HOOK = """\
#!/bin/sh
cd "$(dirname "$0")"
[ "$2" = status ] && { cat "$1.power" 2>/dev/null || echo off; exit; }
echo "$(date +%s.%N) $1 $2" >>orders
[ "$2" = shutdown ] && [ -e "$1.deaf" ] && exit
[ "$2" = on ] && echo on >"$1.new" || echo off >"$1.new"
mv "$1.new" "$1.power"
"""
# Notes its own command line and each of its ancestors', as a process list would show them.
_IPMITOOL = """\
#!/bin/sh
pid=$$
while [ "$pid" -gt 1 ] && [ "$pid" != {top} ]; do
    {{ tr '\\0' ' ' </proc/$pid/cmdline; echo; }} >>{directory}/processes
    pid=$(sed -n 's/^PPid:\\s*//p' /proc/$pid/status)
done
exec {real} "$@"
"""


def free_port(host: str, kind: int) -> int:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind) as probe:
        probe.bind((host, 0))
        return int(probe.getsockname()[1])


class Rack:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._hook = [str(directory / "hook")]
        write(directory / "hook", _HOOK, 0o755)
        real = shlex.join(bmc.unpacked("ipmitool"))
        wrapper = _IPMITOOL.format(directory=directory, real=real, top=os.getpid())
        write(directory / "bin/ipmitool", wrapper, 0o755)
        self.path = f"{directory / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def redfish(self, *systems: str, host: str = "127.0.0.1") -> dict:
        port = free_port(host, socket.SOCK_STREAM)
        return bmc.start_redfish(self.home(systems[0]), host, port, self._hook, systems)

    def ipmi(self, system: str, host: str = "127.0.0.1") -> dict:
        port = free_port(host, socket.SOCK_DGRAM)
        return bmc.start_ipmi(self.home(system), host, port, self._hook, system)

    def home(self, system: str) -> Path:
        return self.directory / f"{system}.bmc"

    def close(self) -> None:
        for home in self.directory.glob("*.bmc"):
            bmc.stop(home)

    def reset(self, *on: str) -> None:
        for path in (*self.directory.glob("*.power"), *self.directory.glob("*.deaf")):
            path.unlink()
        write(self.directory / "orders", "")
        for name in on:
            write(self.directory / f"{name}.power", "on\n")

    def times(self) -> list[float]:
        return [float(line.split()[0]) for line in self._lines()]

    def orders(self) -> list[str]:
        return [line.partition(" ")[2] for line in self._lines()]

    def _lines(self) -> list[str]:
        return (self.directory / "orders").read_text().splitlines()
