"""The database server on slurmdbd's own host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import attempt, wait_until
from ..errors import MotleyError
from ..packages import manager
from ..slurm.conf import MARK
from . import conf, database

# Only a server that Motley installed gets its tuning: another may have other work.
_OURS = f"{MARK}, which installed this server. Edits here are overwritten.\n"
_THEIRS = f"{MARK} from slurmdbd_mariadb_settings. Edits here are overwritten.\n"


def is_installed() -> bool:
    return bool(database.program("mariadbd", "mysqld", "/usr/libexec/mysqld"))


def tuning(memory_mib: int) -> dict[str, str]:
    """SchedMD's advice, scaled down for a host that cannot spare 4 GiB."""
    pool = max(128, min(4096, memory_mib // 4 // 128 * 128))
    return {
        "bind_address": "127.0.0.1",
        "innodb_buffer_pool_size": f"{pool}M",
        "innodb_log_file_size": f"{pool // 4}M",
        "innodb_lock_wait_timeout": "900",
        "max_allowed_packet": "16M",
        # On from MariaDB 11.6, where it stops slurmdbd. Older servers do not know it.
        "loose_innodb_snapshot_isolation": "OFF",
    }


def _path() -> Path:
    return Path(
        "/etc/my.cnf.d/motley.cnf"
        if manager.is_dnf()
        else "/etc/mysql/mariadb.conf.d/90-motley.cnf"
    )


def _unit() -> str:
    known = (u for u in ("mariadb", "mysql", "mysqld") if not attempt(["systemctl", "cat", u]).code)
    return next(known, "mariadb")


def configure(given: Mapping[str, str | None], memory_mib: int, check_mode: bool) -> dict[str, Any]:
    """Call this before the install, so that the server never listens to the network."""
    ours = not is_installed() or (storage.read(_path()) or "").startswith(_OURS)
    options = {**(tuning(memory_mib) if ours else {}), **given}
    lines = "".join(f"{key} = {value}\n" for key, value in options.items() if value is not None)
    text = f"{_OURS if ours else _THEIRS}[mysqld]\n{lines}"
    state = "file" if ours or lines else "absent"
    return files.sync([files.Entry(str(_path()), state, text.encode(), mode="0644")], check_mode)


def ensure(check_mode: bool) -> bool:
    """Have the server run the options on disk, and say whether that took a change."""
    unit, text = _unit(), storage.read(_path())
    note = storage.load_state("mariadb")
    enabled = services.enable(unit, check_mode)
    if services.is_active(unit) and note.get("options") == text:
        return enabled
    if check_mode:
        return True
    if error := _restart(unit):
        if (note or (text or "").startswith(_THEIRS)) and note.get("options") != text:
            if note.get("options") is None:
                _path().unlink()
            else:
                storage.write(_path(), note["options"])
            again = _restart(unit)
            error += f" Its previous options were put back{', and failed too' if again else ''}."
        raise MotleyError(f"{error} Check slurmdbd_mariadb_settings, and the journal of {unit}.")
    storage.save_state("mariadb", {"options": text})
    return True


def _restart(unit: str) -> str | None:
    def settled() -> bool:  # Error 2002 is a socket that nothing listens on.
        return not services.is_active(unit) or "ERROR 2002 " not in _as_root("SELECT 1;")

    try:
        services.control("restart", unit)
    except MotleyError as error:
        return f"{error}."
    return (
        None if wait_until(settled, 300) and services.is_active(unit) else f"{unit} did not start."
    )


def _as_root(statements: str) -> str:
    """Return the error, if any."""
    output = attempt([database.client() or "mariadb", "--user=root"], stdin=statements)
    return database.complaint(output) if output.code else ""


def admit(keys: database.Keys) -> None:
    """Give slurmdbd's user this password, and its database. No data is touched."""
    where = conf.place(keys)
    if where["StorageUser"] == "root" or not keys.get("storagepass"):
        return  # The site's own arrangement.
    user, password = (
        "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
        for text in (where["StorageUser"], keys["storagepass"])
    )
    error = _as_root(
        "SET SESSION sql_mode = '';\n"
        f"CREATE USER IF NOT EXISTS {user}@localhost IDENTIFIED BY {password};\n"
        f"ALTER USER {user}@localhost IDENTIFIED BY {password};\n"
        f"GRANT ALL ON `{where['StorageLoc']}`.* TO {user}@localhost;\n"
    )
    if error:
        raise MotleyError(
            f"The database's user {where['StorageUser']} could not be set up: {error}. Let root "
            "log in through the socket or /root/.my.cnf, or make the user yourself and set "
            "slurmdbd_storage_password."
        )
