"""Slurm's SuspendProgram, ResumeProgram and ResumeFailProgram. They run as SlurmUser."""

from __future__ import annotations

import syslog
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from .. import bmc
from ..bmc.base import Bmc
from ..errors import MotleyError
from . import nodes, paths

_AT_ONCE = 64
_TRIES = 3
_PAUSE_SECONDS = 5


def log(text: str) -> None:
    """Slurm discards what its programs print."""
    syslog.openlog("motley-power-saving", 0, syslog.LOG_DAEMON)
    syslog.syslog(syslog.LOG_NOTICE, text)


def _each(
    names: Sequence[str], act: Callable[[Bmc], object], spacing: float = 0, tries: int = 1
) -> dict[str, str]:
    """Act on each node's BMC, and return the errors by node."""
    credentials = nodes.load(paths.CREDENTIALS)

    def one(name: str) -> str | None:
        if name not in credentials:
            return "power saving is not to switch it; see docs/power-saving.md"
        for left in reversed(range(tries)):
            try:
                with closing(bmc.connect(credentials[name])) as it:
                    act(it)
                break
            except MotleyError as error:
                if not left:
                    return str(error)
                time.sleep(_PAUSE_SECONDS)
        return None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        started: dict[str, Future[str | None]] = {}
        for name in names:
            time.sleep(spacing if started else 0)
            started[name] = pool.submit(one, name)
    errors = {name: why for name, each in started.items() if (why := each.result())}
    for name, why in errors.items():
        log(f"{name}: {why}")
    return errors


def suspend(names: Sequence[str]) -> bool:
    found, chosen = nodes.read(), nodes.load(paths.NOTES).get("chosen", {})
    due = []
    for name in names:
        node = found[name]
        # Slurm lifts a drain that came between the watcher's order and this, but keeps its reason.
        lifted = node.reason and node.reason_at != chosen.get(name, node.reason_at)
        if node.has("DRAIN") or lifted:
            nodes.update([name], "DRAIN", node.reason)
            log(f"{name} stays on, since it was drained meanwhile: {node.reason}")
        else:
            due.append(name)
    # It must be off by the time that Slurm may ask for it again, so there is no second try.
    grace = nodes.number(nodes.settings()["SuspendTimeout"]) // 2
    return not _each(due, lambda it: it.off(grace))


def resume(names: Sequence[str]) -> bool:
    found = nodes.read()

    rate = nodes.load(paths.PLAN)["wake_rate"]
    # One that is on already is cycled, since Slurm waits for a boot that is later than its request.
    errors = _each(names, lambda it: it.cycle(), 60 / rate, _TRIES)
    for name, why in errors.items():
        if not found[name].has("DRAIN"):
            # Its jobs go back to the queue now, and not at ResumeTimeout.
            nodes.update([name], "DOWN", " ".join(f"did not wake: {why}".replace('"', "'").split()))
    return not errors


def fail(names: Sequence[str]) -> bool:
    """Slurm has put these down and counts them as off, and has dropped their drains and reasons."""
    out = nodes.load(paths.NOTES).get("out", {})
    for name in names:
        log(f"{name} did not register within ResumeTimeout.")
        if name in out:
            nodes.update([name], *out[name])
    return not _each([name for name in names if name not in out], lambda it: it.off(0))
