"""Put Slurm's three programs, their files and the watcher on a controller, or take them away."""

from __future__ import annotations

import json
import os
import shlex
from typing import Any

from .. import resident, services
from ..command import run, which
from ..files import Entry, sync
from ..rehearsal import own_file
from . import paths
from .choice import Data

UNIT = "motley-power-saving.service"


def _command(verb: str) -> str:
    return shlex.join([*resident.command("power_saving"), verb])


def _script(path: str) -> Entry:
    # Slurm gives it no PATH, and older releases no standard streams either.
    commands = shlex.quote(os.path.dirname(which("scontrol") or "/usr/bin/scontrol"))
    text = (
        "#!/bin/sh\n# Written by Motley. Edits here are overwritten.\n"
        f"export PATH={commands}\n"
        f'exec {_command(path.rpartition("-")[2])} "$1" </dev/null >/dev/null 2>&1\n'
    )
    return Entry(path, content=text.encode(), owner="root", mode="0755")


def _unit() -> str:
    return (
        "[Unit]\nDescription=Motley's choice of the nodes that Slurm powers down\n"
        f"After=slurmctld.service\n\n[Service]\nExecStart={_command('watch')}\n"
        "Restart=always\nRestartSec=10\n\n[Install]\nWantedBy=multi-user.target\n"
    )


def converge(
    plan: Data | None, credentials: str, user: str, watches: bool, check_mode: bool
) -> dict[str, Any]:
    """Only one controller `watches`. While it is down, nodes still wake and none goes off."""
    unit, watches = resident.UNITS / UNIT, watches and plan is not None
    if not watches and unit.exists() and not check_mode:
        services.control("stop", UNIT)
        run(["systemctl", "disable", UNIT])
    entries = [own_file(unit, _unit() if watches else "")]
    if plan is None:
        gone = (*paths.PROGRAMS.values(), paths.PLAN, paths.NOTES)
        entries += [Entry(str(path), "absent") for path in gone]
        return sync([*entries, Entry(str(paths.CREDENTIALS), "absent", secret=True)], check_mode)
    secret = credentials.encode()
    text = json.dumps(plan, indent=1, sort_keys=True) + "\n"
    entries += [
        Entry(str(paths.CREDENTIALS), content=secret, owner=user, mode="0400", secret=True),
        Entry(str(paths.PLAN), content=text.encode(), owner="root", mode="0644"),
        *map(_script, paths.PROGRAMS.values()),
    ]
    files = sync(entries, check_mode)
    if not watches:
        return files
    # With new credentials, the BMCs that were silent are tried again at once.
    reads = (resident.PROGRAM, unit, paths.CREDENTIALS)
    running = resident.keep_running(UNIT, reads, check_mode)
    return {
        "changed": files["changed"] or running["changed"],
        "diff": files["diff"] + running["diff"],
    }
