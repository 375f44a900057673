"""Describe GPUs to the runtime through CDI, and keep them within running containers.

runc names a container's devices to systemd by their links in /dev/char. NVIDIA's driver makes
none, so the next daemon-reload would take the GPUs away from every container.
"""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import files, reboot, services, storage
from ..command import run, which
from ..errors import MotleyError
from ..files import Entry
from ..nvidia import boot, state
from ..packages.repositories import merged
from . import units

UNIT = "motley-cdi.service"
UNIT_FILE = Path("/etc/systemd/system", UNIT)
# The toolkit's own refresh, from 1.18, writes this file too; a second name would be a conflict.
NVIDIA_SPEC = Path("/var/run/cdi/nvidia.yaml")
AMD_SPEC = Path("/etc/cdi/motley-amd.json")
DEV = Path("/dev")
_PCI = Path("/sys/bus/pci/devices")
_AMD_KIND = "amd.com/gpu"


def unit(ctk: str) -> str:
    lines = [
        "# Written by Motley.",
        "[Unit]",
        "Description=Describe NVIDIA GPUs to the container runtime",
        f"After={boot.UNIT} nvidia-persistenced.service",
        f"PartOf={boot.UNIT}",
        "Before=kubelet.service",
        "",
        "[Service]",
        "Type=oneshot",
        "RemainAfterExit=yes",
        "TimeoutStartSec=600",
        "ExecStart=-/sbin/modprobe nvidia_uvm",
        f"ExecStart={ctk} system create-dev-char-symlinks --create-all",
        f"ExecStart={ctk} cdi generate --output={NVIDIA_SPEC}",
        "",
        "[Install]",
        "WantedBy=multi-user.target",
    ]
    return "".join(f"{line}\n" for line in lines)


def unlinked() -> dict[Path, Path]:
    """Return each missing link in /dev/char, with NVIDIA's device file that it should name."""
    found = {}
    for path in [*DEV.glob("nvidia*"), *DEV.glob("nvidia-caps*/*")]:
        status = path.lstat()
        if stat.S_ISCHR(status.st_mode):
            link = DEV / "char" / f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
            if not link.exists():
                found[link] = path
    return found


def is_outdated(driver: str, ctk: str) -> bool:
    """A spec names the driver's libraries, the toolkit's hooks and the MIG instances."""
    if driver not in (storage.read(NVIDIA_SPEC) or ""):
        return True
    sources = [path for path in (Path(ctk), boot.PATH) if path.exists()]
    return any(path.stat().st_ctime > NVIDIA_SPEC.stat().st_mtime for path in sources)


def nvidia(check_mode: bool) -> dict[str, Any]:
    ctk = which("nvidia-ctk") or "/usr/bin/nvidia-ctk"  # In check mode, it may be yet to come.
    written = files.sync([Entry(str(UNIT_FILE), content=unit(ctk).encode())], check_mode)
    if written["changed"] and not check_mode:
        run(["systemctl", "daemon-reload"])
    enabled = services.enable(UNIT, check_mode)
    driver = state.loaded_version()
    # A driver that waits for a reboot has libraries that the loaded module does not answer.
    due = False
    if driver and "nvidia" not in reboot.reasons():
        due = not services.is_active(UNIT) or is_outdated(driver, ctk) or bool(unlinked())
    if due and not check_mode:
        try:
            services.control("restart", UNIT)
        except MotleyError:
            raise MotleyError(
                f"nvidia-ctk cannot describe the GPUs: {units.last_words(UNIT)}. See that "
                "nvidia-smi works, or set container_runtime_nvidia: false."
            ) from None
        # It leaves out some, such as the NVSwitches'.
        for link, device in unlinked().items():
            storage.make_parents(link)
            link.unlink(missing_ok=True)
            link.symlink_to(device)
    return merged(written, {"changed": enabled or due})


def without_nvidia(check_mode: bool) -> dict[str, Any]:
    if UNIT_FILE.exists() and not check_mode:
        run(["systemctl", "disable", UNIT])
    return files.sync([Entry(str(UNIT_FILE), "absent")], check_mode)


def amd_spec(nodes: Sequence[Sequence[str]]) -> str:
    """`nodes` has each card's device files, in the order of the cards' addresses."""

    def edits(paths: Sequence[str]) -> dict[str, Any]:
        return {"containerEdits": {"deviceNodes": [{"path": path} for path in paths]}}

    devices = [{"name": str(n), **edits(paths)} for n, paths in enumerate(nodes)]
    devices.append({"name": "all", **edits([path for paths in nodes for path in paths])})
    spec = {"cdiVersion": "0.5.0", "kind": _AMD_KIND, "devices": devices, **edits(["/dev/kfd"])}
    return json.dumps(spec, indent=2) + "\n"


def amd(cards: Sequence[Mapping[str, Any]], check_mode: bool) -> dict[str, Any]:
    """udev links AMD's devices itself. A spec from AMD's own toolkit makes Motley's needless."""
    nodes = []
    for card in cards:
        names = sorted(path.name for path in (_PCI / card["address"] / "drm").glob("*"))
        if mine := [f"/dev/dri/{n}" for n in names if re.fullmatch(r"(card|renderD)\d+", n)]:
            nodes.append(mine)
    specs = [path for d in (AMD_SPEC.parent, NVIDIA_SPEC.parent) for path in d.glob("*.*")]
    others = [path for path in specs if path != AMD_SPEC and path.suffix in (".json", ".yaml")]
    theirs = any(_AMD_KIND in (storage.read(path) or "") for path in others)
    wanted = "file" if nodes and not theirs else "absent"
    return files.sync([Entry(str(AMD_SPEC), wanted, amd_spec(nodes).encode())], check_mode)
