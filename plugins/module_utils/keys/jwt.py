"""The HS256 key with which slurmctld and slurmdbd sign and check tokens."""

from __future__ import annotations

import glob
import os
import pwd
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import distribution, files, services, storage
from ..command import which
from ..errors import MotleyError
from ..munge import fingerprint
from ..packages import manager
from ..slurm import conf, daemon
from ..slurmdbd import daemon as slurmdbd

NAME = "jwt_hs256.key"
_PLUGIN = "auth_jwt.so"


def configured_path(settings: Mapping[str, str]) -> Path | None:
    """Return the key file that a slurm.conf's keys make slurmctld load."""
    if "auth/jwt" not in settings.get("authalttypes", ""):
        return None
    parameters = settings.get("authaltparameters", "")
    if named := re.search(r"jwt_key=([^,]+)", parameters):
        return Path(named[1])
    state = settings.get("statesavelocation", "/var/spool")
    return None if "jwks=" in parameters else Path(state, NAME)


def _in_use(directory: Path) -> Path | None:
    return configured_path(conf.settings(conf.read(directory / "slurm.conf")))


def _content(path: Path | None) -> bytes | None:
    return (path.read_bytes() or None) if path and path.is_file() else None


def read(directory: Path) -> bytes | None:
    """Return the key that slurm.conf names, or else the one at Motley's place."""
    return _content(_in_use(directory)) or _content(directory / NAME)


def survey(directory: Path, controller: bool) -> dict[str, Any]:
    path = directory / NAME
    own = _content(path)
    # Only a controller's slurm.conf speaks of that host's own files.
    named = _in_use(directory) if controller else None
    used = _content(named)
    found: dict[str, Any] = {
        "key": fingerprint(own) if own else None,
        "in_use": fingerprint(used) if used else None,
        "on": named == path,
        "owner": None,
    }
    if own and stat.S_IMODE(path.stat().st_mode) == 0o600:
        found["owner"] = str(path.stat().st_uid)
        with suppress(KeyError):
            found["owner"] = path.owner()
    found["settled"] = bool(own and has_plugin() and not storage.load_state("jwt"))
    return found


def has_plugin() -> bool:
    program = which("scontrol") or which("sacctmgr")
    prefixes = {"/usr", *([Path(program).resolve().parent.parent] if program else [])}
    places = [f"{prefix}/lib*/{middle}slurm*" for prefix in prefixes for middle in ("", "*/")]
    return any(glob.glob(f"{place}/{_PLUGIN}") for place in places)


def packages() -> list[str]:
    """Return what brings auth/jwt, which Debian keeps apart from Slurm's other plugins."""
    if has_plugin() or manager.is_dnf() or distribution.current()[:2] == ("ubuntu", "22.04"):
        return []
    if which("scontrol") and "slurm-wlm-basic-plugins" not in manager.installed():
        raise MotleyError(
            f"This host's Slurm is not the distribution's, and has no {_PLUGIN}. "
            "Build it with libjwt."
        )
    return ["slurm-wlm-jwt-plugin"]


def install(
    directory: Path, key: bytes, owner: str, uid: int | None, check_mode: bool
) -> dict[str, Any]:
    """Write the key, and restart the daemons that have loaded another.

    `uid` stands for an owner that Slurm's installation has yet to add.
    """
    path = directory / NAME
    try:
        pwd.getpwnam(owner)
    except KeyError:
        owner = owner if uid is None else str(uid)
    replaced = _content(path) not in (None, key)
    owed = replaced or bool(storage.load_state("jwt"))
    if replaced and not check_mode:
        # Before the file, so that a run which is killed after it still owes the restart.
        storage.save_state("jwt", {"restart": True})
    entry = files.Entry(str(path), content=key, owner=owner, mode="0600", secret=True, backup=True)
    result = files.sync([entry], check_mode)
    due = [name for name in ("slurmdbd", "slurmctld") if owed and services.is_active(name)]
    if owed and not check_mode:
        if "slurmdbd" in due:
            slurmdbd.restart(directory)
        if "slurmctld" in due:
            daemon.restart_controller()
        os.unlink(storage.STATE_DIR / "jwt.json")
    return {"changed": result["changed"] or owed, "diff": result["diff"], "restarted": due}
