"""What a host has of a kubelet, whoever set it up."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import storage
from ..command import attempt, which
from ..container_runtime import units
from . import config, credentials, versions

UNIT = "kubelet.service"
PROGRAM = "/usr/bin/kubelet"  # The package's.
KUBECONFIG = Path("/etc/kubernetes/kubelet.conf")
# Only a kubelet that Motley joined has this file.
BASE = Path("/etc/kubernetes/motley/kubelet.json")
CONFIG_DIR = Path("/etc/kubernetes/motley/kubelet.conf.d")
OVERLAY = "99-motley.conf"
_IDS = {"machineID": Path("/etc/machine-id"), "systemUUID": Path("/sys/class/dmi/id/product_uuid")}


def started() -> tuple[units.Process | None, list[str]]:
    """Return the kubelet's process, and the command line that it has or would have."""
    if process := next(units.processes("kubelet"), None):
        return process, process.argv
    return None, units.command(units.text(UNIT)) if units.exists(UNIT) else []


def identity(flags: Mapping[str, str]) -> tuple[bool, str | None]:
    return credentials.identity(Path(flags.get("kubeconfig") or KUBECONFIG))


def cgroup_driver() -> str | None:
    """Return that of a kubelet which has joined."""
    flags = units.flags(started()[1])
    if not identity(flags)[0]:
        return None
    return str(flags.get("cgroup-driver") or _own(flags).get("cgroupDriver") or "cgroupfs")


def look(installed: Mapping[str, Any]) -> dict[str, Any]:
    process, argv = started()
    program = process.program if process else which(argv[0] if argv else "kubelet")
    flags = units.flags(argv)
    # Credentials may have outlived a kubelet that was removed.
    joined, name = identity(flags) if program else (False, None)
    hostname = socket.gethostname().strip().lower()
    package = installed.get("kubelet") if program in (PROGRAM, "/bin/kubelet") else None
    return {
        "version": versions.plain(package.version) if package else _asked(program),
        "packaged": bool(package),
        "whole": package.whole if package else True,
        "running": process is not None,
        "stale": bool(process and process.is_stale),
        "joined": joined,
        "node_name": name or (flags.get("hostname-override", hostname).lower() if joined else None),
        "hostname": hostname,
        "ids": _ids(),
        "flags": sorted(flags) if joined else [],
        "root": flags.get("root-dir") or "/var/lib/kubelet",
        # Its own settings, and those that Motley has laid over them.
        "own": _own(flags) if joined else {},
        "laid": _read(Path(flags["config-dir"], OVERLAY)) if flags.get("config-dir") else {},
    }


def _asked(program: str | None) -> str | None:
    said = attempt([program, "--version"], timeout=60).out.split() if program else []
    return versions.plain(said[-1]) if said else None


def _read(path: Path) -> dict[str, Any]:
    return config.read(storage.read(path) or "")


def _own(flags: Mapping[str, str]) -> dict[str, Any]:
    found = _read(Path(flags["config"])) if flags.get("config") else {}
    if flags.get("config-dir"):
        for path in sorted(Path(flags["config-dir"]).rglob("*.conf")):
            if path.name != OVERLAY and path.is_file():
                found = config.merged(found, _read(path))
    found.pop("staticPodURLHeader", None)  # It may hold secrets.
    return found


def _ids() -> dict[str, str]:
    """Return what the kubelet would report of this machine in its Node."""
    found = {}
    for key, path in _IDS.items():
        with suppress(OSError):
            found[key] = path.read_text().strip().lower()
    return found
