"""Make a change that may cut off SSH, so that it undoes itself unless it is confirmed.

The way back is a shell script on disk, written before the change. A detached timer runs it, and so
does the next boot or the next attempt. Its suffix is the change's state: sh, kept or undone.
"""

from __future__ import annotations

import fcntl
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import files, services, storage
from .command import attempt, which
from .errors import InputError, MotleyError
from .values import parse_duration

Commands = Sequence[Sequence[str]]

SPEC = {
    "step": {"type": "str", "choices": ["try", "wait", "keep"], "default": "try"},
    "change_id": {"type": "str", "default": ""},
    "undo_after": {"type": "int", "default": 120},
}
_UNIT = "motley-undo.service"
_UNITS = "/etc/systemd/system"
_AT_BOOT = """\
# Written by Motley.
[Unit]
Description=Undo a network change that was never confirmed
DefaultDependencies=no
ConditionPathExistsGlob={root}/*/*.sh
RequiresMountsFor={root}
After=systemd-remount-fs.service
Wants=network-pre.target
Before=network-pre.target

[Service]
Type=oneshot
ExecStart=/usr/bin/find {root} -name *.sh -exec /bin/sh {{}} boot \\;

[Install]
WantedBy=sysinit.target
"""
# The first flock waits for the change to end, or for whoever was making it to die. Without -o, a
# DHCP client that the way back starts would hold the lock for good.
_TIMER = (
    'flock {lock} true; sleep {seconds}; flock -o {lock} sh -c "test ! -e {script} || sh {script}"'
)
_REBOOTED = "the host rebooted before a new SSH connection had confirmed it"
_DISTURBED = (
    "it was no longer in force when SSH came back, as after a reboot or a flush, or it was never "
    "finished. Check that it does not cut off SSH, and run again"
)


@dataclass
class Change:
    """Going forth is stop, the files, start and verify; going back mirrors it."""

    diff: list[dict[str, str]] = field(default_factory=list)
    files: list[files.Entry] = field(default_factory=list)
    stop: list[Sequence[str]] = field(default_factory=list)  # These may fail.
    start: list[Sequence[str]] = field(default_factory=list)
    verify: Callable[[], None] | None = None
    undo_stop: list[Sequence[str]] = field(default_factory=list)
    undo_start: list[Sequence[str]] = field(default_factory=list)
    undo_at_boot: list[Sequence[str]] = field(default_factory=list)


def parse_delay(value: object, what: str, default: str) -> int:
    seconds = parse_duration(default if value is None else value, what)
    if not 10 <= seconds <= 3600:
        raise InputError(f"{what} is {value!r}. Give a new connection from 10s to 1h to confirm.")
    return seconds


def _directory(name: str) -> Path:
    return storage.STATE_DIR / "undo" / name


def is_pending(name: str) -> bool:
    return any(_directory(name).glob("*.sh"))


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    storage.make_parents(directory)
    directory.mkdir(mode=0o700, exist_ok=True)
    with (directory / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def serve(
    name: str,
    params: dict[str, Any],
    check_mode: bool,
    plan: Callable[[], Change],
    keep: Callable[[], None],
    witness: Callable[[], str] = str,
) -> dict[str, Any]:
    """Do one step of a module with the options SPEC, and return the change's `state`.

    `plan` looks at the host and changes nothing. `keep` runs once the change is confirmed.
    `witness` describes what is in force: a change is confirmed only while that stays the same.
    """
    if check_mode:
        diff = plan().diff
        return {"changed": bool(diff), "diff": diff}
    if not params["change_id"].isalnum():
        raise InputError("change_id is missing. Use this module through its role.")
    # Losing the connection must not stop a change half way.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    script = _directory(name) / f"{params['change_id']}.sh"
    with _locked(script.parent):
        if params["step"] == "try":
            return _try(script, plan, witness, params["undo_after"])
        if params["step"] == "keep" and script.exists():
            if storage.read(script.with_suffix(".made")) == witness():
                keep()
                storage.install(script, script.with_suffix(".kept"))
            else:
                _undo(script, _DISTURBED)
        states = {".sh": "pending", ".kept": "kept", ".undone": "undone"}
        found = [state for end, state in states.items() if script.with_suffix(end).exists()]
        why = storage.read(script.with_suffix(".why"))
        return {"state": found[0] if found else "untried", "why": why}


def _undo(script: Path, why: str) -> None:
    storage.write(script.with_suffix(".why"), why)
    attempt(["sh", str(script)], timeout=None)


def _try(
    script: Path, plan: Callable[[], Change], witness: Callable[[], str], seconds: int
) -> dict[str, Any]:
    earlier = list(script.parent.glob("*.sh"))
    for path in earlier:
        attempt(["sh", str(path)], timeout=None)
    change = plan()
    if not change.diff:
        return {"changed": bool(earlier), "state": "unchanged"}
    for path in script.parent.glob("*.*"):
        path.unlink()
    if change.files:
        text = _AT_BOOT.format(root=script.parent.parent)
        files.sync([files.Entry(f"{_UNITS}/{_UNIT}", content=text.encode())], False)
        services.enable(_UNIT, False)
    storage.write(script, _way_back(change, script), 0o600)
    try:
        _start_timer(script, seconds)
        for argv in change.stop:
            attempt(argv)
        files.sync(change.files, False)
        for argv in change.start:
            if (said := attempt(argv)).code:
                shown = shlex.join(argv).splitlines()[0][:60]
                raise MotleyError(f"'{shown}' failed: {said.complaint}")
        if change.verify:
            change.verify()
        storage.write(script.with_suffix(".made"), witness())
    except (MotleyError, OSError) as error:
        _undo(script, str(error))
        return {"state": "undone", "why": str(error)}
    return {"changed": True, "state": "pending", "diff": change.diff}


def _way_back(change: Change, script: Path) -> str:
    """Copy the files that will change, and return the script. It goes on past any failure."""
    restore: list[Sequence[str]] = []
    for number, entry in enumerate(change.files):
        path = Path(entry.dest)
        if path.exists():
            copy = script.with_suffix(f".{number}")
            storage.install(storage.stage(copy, path.read_bytes(), path.stat().st_mode), copy)
            restore.append(["cp", "--preserve=mode", str(copy), entry.dest])
        else:
            restore.append(["rm", "-f", entry.dest])

    def lines(commands: Commands) -> str:
        return "".join(f"  timeout 120 {shlex.join(argv)}\n" for argv in commands) or "  :\n"

    return (
        "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
        f"exec </dev/null >{script.with_suffix('.log')} 2>&1\nset -x\n"
        f'if [ "$1" != boot ]; then\n{lines(change.undo_stop)}fi\n'
        f"{{\n{lines(restore)}}}\n"
        f'if [ "$1" = boot ]; then\n{lines(change.undo_at_boot)}'
        f"  printf %s {shlex.quote(_REBOOTED)} >{script.with_suffix('.why')}\n"
        f"else\n{lines(change.undo_start)}fi\n"
        f"mv {script} {script.with_suffix('.undone')}\n"
    )


def _start_timer(script: Path, seconds: int) -> None:
    if not which("flock"):
        raise MotleyError("flock is not installed. Install util-linux.")
    argv = [
        "/bin/sh",
        "-c",
        _TIMER.format(lock=script.parent / "lock", seconds=seconds, script=script),
    ]
    # As a unit it outlives a login whose processes are killed; what it starts outlives it.
    unit = ["systemd-run", "--quiet", "--collect", "--property=KillMode=process"]
    if attempt([*unit, f"--unit=motley-undo-{script.stem}", *argv]).code:
        null = subprocess.DEVNULL
        subprocess.Popen(
            argv,
            stdin=null,
            stdout=null,
            stderr=null,
            cwd="/",
            start_new_session=True,
            env={"PATH": os.defpath},
        )
