"""Start slurmdbd, and know that it answers."""

from __future__ import annotations

import platform
import time
from collections.abc import Mapping
from pathlib import Path

from .. import services
from ..command import wait_until
from ..errors import MotleyError
from . import client, conf

# slurmdbd.conf's keys that a client shares, by their names in slurm.conf.
_SHARED = {
    "dbdport": "accountingstorageport",
    "authinfo": "accountingstoragepass",
    **{key: key for key in ("authtype", "plugindir", "slurmuser", "communicationparameters")},
    **{key: key for key in ("tlstype", "tlsparameters")},
}
# systemd calls a daemon started before it has read its configuration.
_SETTLING = 3


class ExitedError(MotleyError):
    """slurmdbd is not running, so no conversion of the database can be under way."""


def is_backup(keys: Mapping[str, str]) -> bool:
    return keys.get("dbdbackuphost") in (platform.node(), platform.node().split(".")[0])


def answers(keys: Mapping[str, str]) -> bool:
    """Say whether a query gets through to the database. A backup is silent beside its primary."""
    settings = {theirs: keys[ours] for ours, theirs in _SHARED.items() if ours in keys}
    settings["accountingstoragehost"] = "localhost"
    if is_backup(keys):
        settings["accountingstoragebackuphost"] = keys.get("dbdaddr", keys["dbdhost"])
    with client.environment(settings) as env:
        return client.answers(env)


def wait(directory: Path, timeout: float) -> None:
    """Return once this host's slurmdbd answers. Raise ExitedError as soon as it is gone."""
    keys = conf.read(directory)
    began = time.monotonic()

    def works() -> bool:
        settled = time.monotonic() - began > _SETTLING
        if settled and not services.is_active("slurmdbd"):
            raise ExitedError("slurmdbd exited.")
        return (settled or not is_backup(keys)) and answers(keys)

    if not wait_until(works, timeout):
        raise MotleyError(f"slurmdbd has not answered in {timeout:g} s.")


def restart(directory: Path, timeout: float = 120) -> None:
    try:
        services.control("restart", "slurmdbd")
    except MotleyError as error:
        if not services.is_active("slurmdbd"):
            raise ExitedError(f"{error}.") from error
    wait(directory, timeout)
