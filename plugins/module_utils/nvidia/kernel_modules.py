"""Keep nouveau away, and load the wanted driver in place of another."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from .. import dkms, driver_lock, files, services, storage
from ..command import attempt, run, which
from ..errors import MotleyError
from ..exporters import catalog
from . import state
from .plan import DCGM, Node, Plan

BLACKLIST = Path("/etc/modprobe.d/motley-nvidia.conf")
CONTROL_DEVICE = Path("/dev/nvidiactl")
ROOT = Path("/")
_RIVALS = ("nouveau", "nova_core")
_BLACKLIST = (
    "# Written by Motley. These would take the cards before NVIDIA's driver.\n"
    + "".join(f"blacklist {module}\n" for module in _RIVALS)
    + "options nouveau modeset=0\n"
)
_INITRAMFS = (("update-initramfs", "-u", "-k", "all"), ("dracut", "--force", "--regenerate-all"))
# Users first: each needs the ones after it.
_UNLOAD_ORDER = (
    *("gdrdrv", "nvidia_fs", "nvidia_peermem", "nvidia_uvm", "nvidia_drm", "nvidia_modeset"),
    "nvidia",
)
_EXPORTER = catalog.DCGM.unit
WATCHERS = (_EXPORTER, DCGM)
_DEVICE_USERS = (*WATCHERS, "nvidia-imex", state.FABRIC_MANAGER, "nvidia-persistenced")


def write_ban(check_mode: bool) -> dict[str, Any]:
    entry = files.Entry(str(BLACKLIST), content=_BLACKLIST.encode(), mode="0644")
    return files.sync([entry], check_mode)


def ban_nouveau(check_mode: bool) -> dict[str, Any]:
    result = write_ban(check_mode)
    # Noted on disk, so that a run killed after writing the file still rebuilds.
    if result["changed"] or storage.load_state("nvidia-initramfs").get("has") != _BLACKLIST:
        result["changed"] = True
        if not check_mode:
            for command in [each for each in _INITRAMFS if which(each[0])][:1]:
                run(command, timeout=1800)
            storage.save_state("nvidia-initramfs", {"has": _BLACKLIST})
    return result


def must_swap(made: Plan, node: Node) -> bool:
    other = node.now["loaded"] != made.version or node.now["modules"] not in (None, made.flavour)
    return bool(node.now["loaded"]) and other


def is_up(made: Plan, node: Node) -> bool:
    here = state.is_loaded("nvidia_uvm") and CONTROL_DEVICE.exists()
    return here and not must_swap(made, node) and not _rivals(node)


def _rivals(node: Node) -> list[str]:
    return [module for module in _RIVALS if any(c["driver"] == module for c in node.cards)]


@contextmanager
def stopped(units: Sequence[str]) -> Iterator[None]:
    """Stop those that run, for a while. A note on disk has the next run finish a killed one."""
    due = {*storage.load_state("nvidia-stopped").get("units", [])}
    due |= {unit for unit in units if services.is_active(unit)}
    # An exporter that has just failed is not active, but systemd is about to start it again.
    if (ROOT / f"etc/systemd/system/multi-user.target.wants/{_EXPORTER}.service").exists():
        due |= {_EXPORTER} & set(units)
    if due:
        storage.save_state("nvidia-stopped", {"units": sorted(due)})
    try:
        for unit in filter(due.__contains__, units):
            attempt(["systemctl", "stop", unit], timeout=300)
        with driver_lock.changing(ROOT) if units else nullcontext():
            yield
    finally:
        for unit in filter(due.__contains__, reversed(_DEVICE_USERS)):
            attempt(["systemctl", "start", unit], timeout=300)
        if due:
            storage.save_state("nvidia-stopped", {})


def load(made: Plan, node: Node) -> str | None:
    """Load the driver. Return why only a reboot can, if that is so."""
    # A loaded driver does not take up cards that come free later.
    if (rivals := _rivals(node)) and (node.now["loaded"] or _modprobe("-r", *rivals)):
        return f"{rivals[0]} holds the GPUs, and keeps driver {made.version} from them"
    swap = must_swap(made, node)
    if swap or not node.now["loaded"]:
        unready = dkms.unready(os.uname().release, build=True)
        for fault in (text for text in unready if text.startswith("DKMS module nvidia")):
            raise MotleyError(f"{fault}.")
    present = [module for module in _UNLOAD_ORDER if state.is_loaded(module)] if swap else []
    with stopped(_DEVICE_USERS if swap else ()):
        if present and (complaint := _modprobe("-r", *present)):
            return f"Driver {node.now['loaded']} cannot be unloaded: {complaint}"
        for module in ("nvidia", "nvidia_uvm"):
            if complaint := _modprobe(module):
                raise MotleyError(
                    f"Driver {made.version} cannot be loaded: {complaint}. 'dkms status' says "
                    "whether it was built for this kernel, and 'dmesg' why it was refused."
                )
        for module in reversed(present):
            if not state.is_loaded(module):
                _modprobe(module)  # The site's own extras, which may need building again.
    if state.loaded_version() != made.version:
        raise MotleyError(
            f"Driver {made.version} is installed, but {state.loaded_version()} was loaded. "
            "See whether DKMS built the module ('dkms status'), then reboot the node."
        )
    return None


def load_extras(modules: Sequence[str], check_mode: bool) -> bool:
    due = [module for module in modules if not state.is_loaded(module)]
    for module in [] if check_mode else due:
        if complaint := _modprobe(module):
            remedy = (
                "It needs DOCA-OFED's peer memory interface: install that and have DKMS build the "
                "driver again, or set nvidia_peer_memory: false and use DMA-BUF"
                if module == "nvidia_peermem"
                else "Install the kernel's extra modules, or DOCA-OFED"
            )
            raise MotleyError(f"{module} cannot be loaded: {complaint}. {remedy}.")
    return bool(due)


def _modprobe(*arguments: str) -> str | None:
    output = attempt(["modprobe", *arguments], timeout=600)
    return output.complaint.rstrip(".") if output.code else None
