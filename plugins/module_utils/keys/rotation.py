"""One host's part in a rotation. Every step may be repeated.

slurmctld is stopped while munge's key is switched. Longer timeouts would not do: from Slurm 24.11
a running slurmctld answers the wrong key with an error, after which slurmstepd never reports its
job's end again. With no slurmctld it keeps trying, no node times out, and nothing is launched.

The note `keys` holds, on the first controller, the `rotation` under way and the fingerprints of the
`retired` munge keys, and the nodes that are `closed` for having missed one; and on any controller,
the rotation that has `stopped` its slurmctld.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import files, munge, scheduler, services, storage
from ..command import attempt, run
from ..errors import MotleyError
from ..munge import fingerprint
from ..slurm import daemon
from ..slurm.scheduler import Slurm
from . import jwt

_SIZES = {"munge": 128, "jwt": 32}
_REASON = "it missed a rotation of the munge key; run site or rotate_keys"


def survey() -> dict[str, Any]:
    return storage.load_state("keys")


def _note(**changes: Any) -> None:
    note = {**survey(), **changes}
    storage.save_state("keys", {key: value for key, value in note.items() if value is not None})


def _paths(directory: Path) -> dict[str, Path]:
    return {"munge": munge.KEY, "jwt": directory / jwt.NAME}


def _staged(path: Path) -> Path:
    return path.with_name(f"{path.name}.next")


def _stage(path: Path, key: bytes) -> None:
    storage.install(storage.stage(_staged(path), key, 0o400), _staged(path))


def draw(
    directory: Path,
    names: Sequence[str],
    renew: Collection[str],
    given: Mapping[str, bytes],
    generation: int,
) -> dict[str, bytes]:
    """On the first controller: settle the keys that the cluster is to have, and note them."""
    note, paths = survey(), _paths(directory)
    begun = note.get("rotation", {})
    keys = {}
    for name in names:
        if name in given:
            keys[name] = given[name]
        elif name in begun.get("keys", {}):
            keys[name] = _recover(paths[name], begun["keys"][name])
        else:
            keys[name] = os.urandom(_SIZES[name]) if name in renew else paths[name].read_bytes()
    for name, key in keys.items():
        _stage(paths[name], key)
    now, new = munge.survey(), fingerprint(keys["munge"])
    retired = {*note.get("retired", []), now["key"], begun.get("keys", {}).get("munge")}
    rotated = [name for name, key in keys.items() if paths[name].read_bytes() != key]
    rotation = {
        "id": generation,
        "busy": [],
        **begun,
        "rotated": sorted({*begun.get("rotated", []), *rotated}),
        "keys": {name: fingerprint(key) for name, key in keys.items()},
        "pause": bool(begun.get("pause") or now["stale"] or now["key"] != new),
    }
    _note(rotation=rotation, retired=sorted(retired - {None, new}))
    return keys


def _recover(path: Path, wanted: str) -> bytes:
    for place in (_staged(path), path):
        if place.is_file() and fingerprint(place.read_bytes()) == wanted:
            return place.read_bytes()
    raise MotleyError(
        f"The unfinished rotation's key is neither in {path} nor in {_staged(path)}. Copy it from "
        "another host, or give a new key in the inventory, and run again."
    )


def stage(key: bytes) -> bool:
    """Put the munge key beside the one in use, unless munged already runs with it."""
    now = munge.survey()
    if now["key"] == fingerprint(key) and not now["stale"] and services.is_active("munge"):
        return False
    _stage(munge.KEY, key)
    return True


def guard(nodes: Mapping[str, str], backups: Collection[str], risk: bool) -> list[str]:
    """On the first controller: close the nodes that miss the switch, and return them.

    `nodes` has their names in Slurm, by host. Raises if one of them has a job, or if one of
    `backups`, which miss it too, could take over.
    """
    rotation, closed = survey()["rotation"], []
    if services.is_active("slurmctld"):
        # Drained first, so that no job starts there after the listing.
        closed = close(nodes)
        rotation["busy"] = [name for name, state in Slurm().states().items() if state.jobs]
        _note(rotation=rotation)
    if (busy := sorted({*nodes.values()} & {*rotation["busy"]})) and not risk:
        raise MotleyError(
            f"{', '.join(busy)}: dropped out of the rotation while running jobs, which would be "
            "lost. Bring the node back and run rotate_keys again, or accept the loss with "
            f"-e slurm_risk_jobs=true.{_outage()}"
        )
    answers = attempt(["scontrol", "ping"]).out if backups else ""
    if up := [name for name in backups if re.search(rf" at {re.escape(name)} is UP", answers)]:
        raise MotleyError(
            f"{', '.join(up)}: slurmctld runs there, out of Ansible's reach, and would take over "
            "with the old key. Stop it or bring the host back, and run rotate_keys again."
            f"{_outage()}"
        )
    return closed


def _outage() -> str:
    return "" if services.is_active("slurmctld") else " Until then slurmctld stays stopped."


def close(nodes: Mapping[str, str]) -> list[str]:
    if not nodes:
        return []
    _note(closed={**survey().get("closed", {}), **nodes})
    return scheduler.drain(Slurm(), dict.fromkeys(nodes.values(), _REASON), "keys", False)


def reopen(hosts: Collection[str]) -> list[str]:
    """Undo `close` for these hosts, which now have the key."""
    closed = survey().get("closed", {})
    due = [closed.pop(host) for host in hosts if host in closed]
    if due:
        scheduler.resume(Slurm(), due, "keys", False)
        _note(closed=closed or None)
    return due


def stop_controller(rotation: int) -> bool:
    if not services.is_active("slurmctld"):
        return False
    _note(stopped=rotation)
    run(["systemctl", "stop", "slurmctld"], timeout=300)
    return True


def start_controller(rotation: int) -> bool:
    """Start slurmctld only if this rotation stopped it."""
    stopped = survey().get("stopped")
    if stopped == rotation:
        daemon.restart_controller()
    if stopped is not None:
        _note(stopped=None)
    return bool(stopped == rotation)


def switch(wanted: str, keep_old: bool) -> bool:
    """Have munged run with the key of this fingerprint."""
    key = _recover(munge.KEY, wanted)
    entry = files.Entry(
        str(munge.KEY),
        content=key,
        owner="munge",
        group="munge",
        mode="0400",
        secret=True,
        backup=keep_old,
        follow=False,
    )
    changed = files.sync([entry], False)["changed"]
    changed |= munge.ensure_daemon(changed, False)["changed"]
    if munge.survey()["stale"]:
        raise MotleyError(
            f"munged does not read {munge.KEY}. Remove --key-file from its options, "
            "and run rotate_keys again."
        )
    _staged(munge.KEY).unlink(missing_ok=True)
    return bool(changed)


def finish(directory: Path) -> None:
    _note(rotation=None)
    for path in _paths(directory).values():
        _staged(path).unlink(missing_ok=True)
