"""Kernel modules, and the device files that jobs open."""

from __future__ import annotations

import grp
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import storage
from ..command import attempt
from ..errors import InputError, MotleyError
from ..part import Data

ROOT = Path("/")
_IDENTITY = ("version", "srcversion")


def is_passed(card: Data) -> bool:
    """Say whether a card is kept for virtual machines."""
    driver = card.get("driver") or ""
    return "vfio" in driver or driver == "pci-stub"


def render_nodes(driver: str) -> str:
    return f'SUBSYSTEM=="drm", KERNEL=="renderD*", DRIVERS=="{driver}"'


def is_loaded(module: str) -> bool:
    return (ROOT / "sys/module" / module).is_dir()


def exists(module: str, kernel: str | None = None) -> bool:
    if kernel:
        return attempt(["modinfo", "-k", kernel, "-F", "filename", module]).code == 0
    return is_loaded(module) or attempt(["modinfo", "-F", "filename", module]).code == 0


def stale(modules: Iterable[str]) -> list[str]:
    """Return the loaded modules that differ from what the next boot would load."""

    def differs(module: str, field: str) -> bool:
        loaded = storage.read(ROOT / "sys/module" / module / field) or ""
        said = attempt(["modinfo", "-F", field, module])
        return said.code == 0 and said.out.split()[:1] != loaded.split()[:1]

    return [m for m in modules if is_loaded(m) and any(differs(m, field) for field in _IDENTITY)]


def load(modules: Iterable[str], check_mode: bool) -> dict[str, Any]:
    due = [module for module in modules if not is_loaded(module)]
    for module in [] if check_mode else due:
        output = attempt(["modprobe", module], timeout=600)
        if output.code:
            raise MotleyError(
                f"Cannot load the module {module}: {output.complaint}. Look in 'dkms status' and "
                "the kernel's log."
            )
    return _result("loaded modules", [""] * len(due), [f"{module}\n" for module in due])


def group_id(group: str | None, what: str) -> int | None:
    try:
        return grp.getgrnam(group).gr_gid if group else None
    except KeyError:
        raise InputError(
            f"{what} is {group!r}, and this host has no such group. Create it."
        ) from None


def rules(conditions: Sequence[str], group: str | None) -> str | None:
    """`:=` keeps a vendor's later rule from opening the device to all again."""
    access = f'GROUP:="{group}", MODE:="0660"' if group else 'MODE:="0666"'
    return "".join(f"{condition}, {access}\n" for condition in conditions) or None


def files_of(cards: Iterable[Data]) -> list[Path]:
    """Return the device files of every function and partition of these cards."""
    names = set()
    for card in cards:
        slot = card["address"].rpartition(".")[0]
        for function in (ROOT / "sys/bus/pci/devices").glob(f"{slot}.*"):
            names |= {f"dri/{path.name}" for path in function.glob("drm/renderD*")}
            names |= {path.name for path in function.glob("fpga_region/region*/dfl-port.*")}
        if card["driver"] == "amdgpu":
            partitions = ROOT.glob("sys/devices/platform/amdgpu_xcp*/drm/renderD*")
            names |= {"kfd", *(f"dri/{path.name}" for path in partitions)}
    return [path for name in sorted(names) if (path := ROOT / "dev" / name).exists()]


def grant(paths: Iterable[Path], gid: int | None, check_mode: bool) -> dict[str, Any]:
    """Do for the files that exist what udev's rule will do for new ones."""
    before, after = [], []
    for path in paths:
        status = path.stat()
        has = (stat.S_IMODE(status.st_mode), status.st_gid)
        due = (0o666, status.st_gid) if gid is None else (0o660, gid)
        if has != due:
            before.append(f"{path} mode {has[0]:04o}, gid {has[1]}\n")
            after.append(f"{path} mode {due[0]:04o}, gid {due[1]}\n")
            if not check_mode:
                os.chown(path, -1, due[1])
                path.chmod(due[0])
    return _result("device files", before, after)


def users(paths: Iterable[Path]) -> list[str]:
    """Name the processes that have one of these files open."""
    names, found = {str(path) for path in paths}, {}
    for process in Path("/proc").glob("[0-9]*") if names else []:
        with suppress(OSError):  # It ended meanwhile.
            if any(os.path.realpath(each) in names for each in (process / "fd").iterdir()):
                found[process.name] = (process / "comm").read_text().strip()
    return [f"{name} (process {pid})" for pid, name in found.items()]


def _result(header: str, before: Sequence[str], after: Sequence[str]) -> dict[str, Any]:
    texts = {"before": "".join(before), "after": "".join(after)}
    diff = {"before_header": header, "after_header": header, **texts}
    return {"changed": bool(after), "diff": [diff] if after else []}
