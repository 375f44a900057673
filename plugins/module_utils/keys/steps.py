"""Hold a node's slurmstepd processes still. The tasks under them go on.

A step that ends tells its srun so for only a few seconds, and that srun may be on a host with the
other munge key. Held, it tells it afterwards.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

# A held step passes on no output, so it must not wait for a run that may have been killed.
LONGEST = 300
_TIMER = "motley-release-steps"


def _processes() -> dict[int, list[str]]:
    """Return the command lines of this user's processes, so that no job can pose as one."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"\nUid:\t{os.getuid()}\t" in (path / "status").read_text(errors="replace"):
                found[int(path.name)] = (path / "cmdline").read_text(errors="replace").split("\0")
    return found


def _timers() -> list[int]:
    return [pid for pid, argv in _processes().items() if argv[3:4] == [_TIMER]]


def _steps() -> list[int]:
    return [pid for pid, argv in _processes().items() if re.match(r"slurmstepd: \[", argv[0])]


def _end(timer: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(timer, signal.SIGKILL)


def hold() -> int:
    """Stop every job's slurmstepd, for LONGEST seconds from now, and say how many there are."""
    earlier, steps = _timers(), _steps()
    if steps:
        subprocess.Popen(
            ["sh", "-c", f'sleep {LONGEST}; kill -CONT "$@"', _TIMER, *map(str, steps)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    for timer in earlier:
        _end(timer)
    for pid in steps:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
    return len(steps)


def release() -> int:
    """Continue every step, even if something has ended its timer, and say how many there are."""
    timers, steps = _timers(), _steps()
    for pid in steps:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    for timer in timers:
        _end(timer)
    return len(steps)
