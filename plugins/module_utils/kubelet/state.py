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


def look(installed: Mapping[str, Any]) -> dict[str, Any]:
    process = next(units.processes("kubelet"), None)
    unit = not process and units.exists(UNIT)
    argv = process.argv if process else units.command(units.text(UNIT)) if unit else []
    program = process.program if process else which(argv[0] if argv else "kubelet")
    flags = units.flags(argv)
    joined, name = credentials.identity(Path(flags.get("kubeconfig") or KUBECONFIG))
    hostname = socket.gethostname().strip().lower()
    directory = Path(flags.get("config-dir") or CONFIG_DIR)
    package = installed.get("kubelet")
    packaged = package is not None and program in (PROGRAM, "/bin/kubelet")
    own = _own(flags) if joined else {}
    return {
        "version": versions.plain(package.version) if package and packaged else _asked(program),
        "packaged": packaged,
        "whole": package.whole if package and packaged else True,
        "running": process is not None,
        "stale": bool(process and process.is_stale),
        "joined": joined,
        "node_name": name or (flags.get("hostname-override", hostname).lower() if joined else None),
        "hostname": hostname,
        "ids": _ids(),
        "flags": sorted(flags) if joined else [],
        "root": flags.get("root-dir") or "/var/lib/kubelet",
        "cgroup_driver": flags.get("cgroup-driver") or own.get("cgroupDriver") or "cgroupfs",
        "own": own,
        "laid": _read(directory / OVERLAY) if "config-dir" in flags else {},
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
