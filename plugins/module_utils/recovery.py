"""One host's part in a recovery. Every step may be repeated."""

from __future__ import annotations

import base64
import glob
import hashlib
import json
import os
import pwd
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import ledger_copy, services, storage
from .command import attempt, run, which
from .errors import MotleyError
from .keys import jwt
from .munge import fingerprint
from .slurm import conf, guard
from .slurm.scheduler import Slurm, node_state, parse_nodes

_PROC = Path("/proc")
_DEBIAN_UID = 64030


def keepsakes(directory: Path) -> dict[str, Any]:
    """On the first controller: return what `site` could not make again."""
    keys = {k: v for k, v in storage.load_state("keys").items() if k in ("retired", "closed")}
    key = jwt.read(directory)
    return {
        "notes": {"keys": keys, "slurm_accounts": storage.load_state("slurm_accounts")},
        "jwt": base64.b64encode(key).decode() if key else None,
    }


def summary(directory: Path, running: bool) -> dict[str, Any]:
    """Return enough to tell whether the ledger has the keepsakes, and the operators' drains."""
    found = keepsakes(directory)
    notes = json.dumps(found["notes"], sort_keys=True).encode()
    shown = attempt(["scontrol", "--all", "--oneliner", "show", "nodes"]) if running else None
    drains = None
    if shown and not shown.code:
        nodes = parse_nodes(shown.out)
        drains = drains_of({n: node_state(each, None, {})._asdict() for n, each in nodes.items()})
    return {
        "notes": hashlib.sha256(notes).hexdigest()[:12],
        "jwt": fingerprint(base64.b64decode(found["jwt"])) if found["jwt"] else None,
        "drains": drains,
    }


def drains_of(states: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Return the reasons of the drains that are not Motley's, which follow from the ledger."""
    return {n: each["reason"] for n, each in states.items() if each["foreign"] and each["reason"]}


def running_jobs() -> list[str]:
    """Return the jobs with a process here. A finished step lingers while it has no controller."""
    steps, parents = {}, set()
    for process in _PROC.glob("[0-9]*"):
        with suppress(OSError):
            title = (process / "cmdline").read_bytes().decode(errors="replace")
            parent = (process / "stat").read_text(errors="replace").rpartition(")")[2].split()[1]
            if step := re.match(r"slurmstepd: \[(\d+)", title):
                steps[process.name] = step[1]
            elif title:
                parents.add(parent)
    return sorted({job for pid, job in steps.items() if pid in parents}, key=int)


def donate(directory: Path) -> dict[str, Any]:
    """Return this host's Slurm files, with those that they include, and its SlurmUser."""
    paths = [path for path in directory.glob("*.conf") if path.name != "slurmdbd.conf"]
    files = {str(path): text for path in paths if (text := storage.read(path)) is not None}
    due = list(files.values())
    while due:
        for pattern in (line["include"] for line in conf.parse(due.pop()) if "include" in line):
            for name in set(glob.glob(str(directory / pattern.replace("%c", "*")))) - set(files):
                files[name] = storage.read(Path(name)) or ""
                due.append(files[name])
    settings = conf.without_secrets(conf.settings(conf.read(directory / "slurm.conf")))
    user = None
    with suppress(KeyError):
        entry = pwd.getpwnam(settings.get("slurmuser", "root"))
        user = {"name": entry.pw_name, "uid": entry.pw_uid, "gid": entry.pw_gid}
    return {"files": files, "settings": settings, "user": user}


def prepare(
    directory: Path,
    files: Mapping[str, str],
    user: Mapping[str, Any] | None,
    kept: Mapping[str, Any],
) -> None:
    """Give a blank controller what the old one had. Its slurmctld cannot start yet."""
    set_guard(guard.CLOSED)
    for name, note in kept.get("notes", {}).items():
        if note and not storage.load_state(name):
            storage.save_state(name, note)
    if kept.get("jwt"):
        path = directory / jwt.NAME
        storage.install(storage.stage(path, base64.b64decode(kept["jwt"]), 0o600), path)
    # Slurm's daemons know each other by this number, and the saved state belongs to it.
    if user and user["uid"] != _DEBIAN_UID and attempt(["getent", "passwd", user["name"]]).code:
        if attempt(["getent", "group", str(user["gid"])]).code:
            run(["groupadd", "--system", f"--gid={user['gid']}", user["name"]])
        numbers = [f"--uid={user['uid']}", f"--gid={user['gid']}", "--shell=/sbin/nologin"]
        run(["useradd", "--system", "--no-create-home", *numbers, user["name"]])
    # slurm.conf comes last: with it the host is no longer blank.
    for name in sorted(files, key=lambda name: name == str(directory / "slurm.conf")):
        if Path(name).name in conf.FILES or not Path(name).exists():
            storage.write(Path(name), files[name])


def set_guard(text: str) -> bool:
    if storage.read(guard.PATH) == text:
        return False
    storage.write(guard.PATH, text)
    attempt(["systemctl", "daemon-reload"])
    return True


def shut_out(path: Path, identity: str, controller: bool) -> bool:
    """On a host that has been replaced: put its ledger away, and stop its slurmctld for good."""
    head = ledger_copy.head_of(path)
    changed = bool(head and head["ledger"] != identity and ledger_copy.set_aside(path))
    if controller and which("slurmctld"):
        changed |= set_guard(guard.CLOSED)
        if services.is_active("slurmctld"):
            services.control("stop", "slurmctld")
            changed = True
        run(["systemctl", "disable", "slurmctld"])
    return changed


def listens(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=5).close()
    except OSError:
        return False
    return True


def saved_state(state: str, marked: Sequence[str]) -> dict[str, bool]:
    """Say what StateSaveLocation holds. Without the marks of earlier recoveries it is older."""
    if attempt(["stat", "--file-system", state], timeout=30).code == 124:
        raise MotleyError(f"StateSaveLocation {state} does not answer. Bring its server back.")
    return {
        "exists": Path(state, "clustername").is_file(),
        "jobs": any(Path(state, name).is_file() for name in ("job_state", "job_state.old")),
        "stale": not all(Path(guard.mark(state, term)).exists() for term in marked),
    }


def mark(state: str, terms: Sequence[str]) -> None:
    """Keep the controllers of these terms from starting on this state."""
    if Path(state).is_dir():
        # As its owner, since a file server may not trust root.
        owner = Path(state).stat()
        become = ["setpriv", f"--reuid={owner.st_uid}", f"--regid={owner.st_gid}", "--clear-groups"]
        for term in terms:
            run([*become, "touch", guard.mark(state, term)])


def place_jwt_key(directory: Path) -> None:
    """An adopted slurm.conf may look for the key elsewhere than where Motley keeps it."""
    settings = conf.settings(conf.read(directory / "slurm.conf"))
    path, own = jwt.configured_path(settings), directory / jwt.NAME
    if not path or not own.is_file():
        return
    uid = _DEBIAN_UID
    with suppress(KeyError):
        uid = pwd.getpwnam(settings.get("slurmuser", "root")).pw_uid
    if not path.parent.is_dir():
        storage.make_parents(path)
        os.chown(path.parent, uid, -1)
    if path == own:
        os.chown(own, uid, -1)
    elif not path.exists():
        storage.install(storage.stage(path, own.read_bytes(), 0o600, uid), path)


def drain_again(reasons: Mapping[str, str]) -> list[str]:
    """Drain those of these nodes that nothing holds, and return them."""
    slurm = Slurm()
    states = slurm.states()
    due = {
        node: reason
        for node, reason in reasons.items()
        if node in states and not (states[node].closed or states[node].foreign)
    }
    slurm.drain(due)
    slurm.await_registration(60)
    return sorted(due)
