"""Whether this host is doing work that a reboot, or a change of driver, would end."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from .command import attempt, which

_PROC = Path("/proc")
_HEADS = ("slurmctld", "slurmdbd")


def _command_lines() -> list[str]:
    lines = []
    for path in _PROC.glob("[0-9]*/cmdline"):
        with suppress(OSError):
            lines.append(path.read_bytes().split(b"\0")[0].decode(errors="replace"))
    return [line if " [" in line else line.rpartition("/")[2] for line in lines]


def head_daemon() -> str | None:
    """Return a daemon here that the whole cluster depends on."""
    running = _command_lines()
    return next((name for name in _HEADS if name in running), None)


def runs_job() -> bool:
    return any(re.match(r"slurmstepd: \[\d", name) for name in _command_lines())


def _runs_pods() -> bool:
    """They outlive a kubelet that has stopped."""
    for path in _PROC.glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if re.match(rb"[^\0]*containerd-shim[^\0]*\0-namespace\0k8s\.io\0", path.read_bytes()):
                return True
    return False


def work(held: bool = False, emptied: bool = False) -> str | None:
    """Say what keeps this host in service.

    With `held`, a rollout has closed it to new work. `emptied` says that much of a worker alone.
    """
    running = _command_lines()
    # On one of Slurm's nodes, the hold is Slurm's, and has evicted no pod.
    if not (held or emptied) or "slurmd" in running or which("slurmd"):
        if "kubelet" in running:
            return "it runs a kubelet"
        if _runs_pods():
            return "it runs pods"
    if any(re.match(r"qemu-(system|kvm)", name) for name in running):
        return "it runs a virtual machine"
    if held:
        return None
    if runs_job():
        return "it runs a job"
    if "slurmd" in running and not _is_drained():
        return "it is in service"
    return None


def _is_drained() -> bool:
    name = attempt(["scontrol", "show", "aliases"], timeout=10).out.split()[:1]
    shown = attempt(["scontrol", "--oneliner", "show", "node", *name], timeout=10).out
    state = re.search(r" State=(\S+)", shown) if name else None
    return bool(state and "DRAIN" in state[1] and not re.search("ALLOC|MIX|COMPLETING", state[1]))
