"""Carry accounts by name from one image to the next, which may number its own differently."""

from __future__ import annotations

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import MotleyError

Rows = dict[str, list[str]]
# By database and name: the whole `row`, and which of its `fields` are not the image's.
Changes = Mapping[str, Mapping[str, Any]]

DATABASES = ("group", "gshadow", "passwd", "shadow")
_MEMBERS = {"group": (3,), "gshadow": (2, 3)}
_FIRST_USER = 1000


def rows(root: Path, database: str) -> Rows:
    lines = (storage.read(root / "etc" / database) or "").splitlines()
    return {line.partition(":")[0]: line.split(":") for line in lines if ":" in line}


def numbers(root: Path, database: str) -> dict[str, int]:
    found = rows(root, database).items()
    return {name: int(row[2]) for name, row in found if len(row) > 3 and row[2].isdecimal()}


def _portable(root: Path, database: str) -> Rows:
    """A user's primary group is given by its name."""
    found = rows(root, database)
    if database == "passwd":
        names = {str(gid): name for name, gid in reversed(numbers(root, "group").items())}
        for row in found.values():
            row[3:4] = [names.get(gid, gid) for gid in row[3:4]]
    return found


def changes(root: Path, image: Path) -> dict[str, dict[str, Any]]:
    """None stands for an account that has been removed."""
    found: dict[str, dict[str, Any]] = {}
    for database in DATABASES:
        now, before = _portable(root, database), _portable(image, database)
        found[database] = dict.fromkeys(before.keys() - now.keys())
        for name, row in now.items():
            old = before.get(name)
            if row != old:
                fields = [i for i, field in enumerate(row) if (old or [])[i : i + 1] != [field]]
                found[database][name] = {"row": row, "fields": fields, "new": old is None}
    return found


def _number(table: Rows, name: str, wanted: str, database: str) -> str:
    taken = {row[2]: other for other, row in table.items() if other != name and len(row) > 2}
    if wanted not in taken or wanted == "0":
        return wanted
    if int(wanted) >= _FIRST_USER:
        raise MotleyError(
            f"{name} has {wanted} in /etc/{database}, as has this image's {taken[wanted]}"
        )
    return next(str(n) for n in range(_FIRST_USER - 1, 0, -1) if str(n) not in taken)


def _merged(database: str, old: list[str], change: Mapping[str, Any]) -> list[str]:
    row: list[str] = old + change["row"][len(old) :]
    for index in change["fields"]:
        field = change["row"][index]
        if index in _MEMBERS.get(database, ()):
            row[index] = ",".join(dict.fromkeys(filter(None, f"{row[index]},{field}".split(","))))
        # An account that the image has gained since owns files there, by the image's numbers.
        elif not (change["new"] and database in ("passwd", "group") and index in (2, 3)):
            row[index] = field
    return row


def merge(root: Path, kept: Changes) -> None:
    for database in DATABASES:
        path = root / "etc" / database
        if not kept.get(database) or not path.exists():
            continue
        table, groups = rows(root, database), numbers(root, "group")
        own = set(table)
        for name, change in kept[database].items():
            if change is None:
                table.pop(name, None)
            else:
                table[name] = (
                    _merged(database, table[name], change) if name in own else [*change["row"]]
                )
        # After all are in, so that one that must move takes no other's number.
        for name, change in kept[database].items():
            if change and database in ("passwd", "group") and table[name][2].isdecimal():
                row = table[name]
                rivals = (
                    table if int(row[2]) < _FIRST_USER else {n: table[n] for n in own & set(table)}
                )
                if name not in own or (2 in change["fields"] and not change["new"]):
                    row[2] = _number(rivals, name, row[2], database)
                if database == "passwd":
                    row[3] = str(groups.get(row[3], row[3]))
        text = "".join(":".join(row) + "\n" for row in table.values())
        status = path.stat()
        data, mode = text.encode("utf-8", "surrogateescape"), stat.S_IMODE(status.st_mode)
        storage.install(storage.stage(path, data, mode, status.st_uid, status.st_gid), path)


def add(root: Path, name: str, home: str) -> None:
    """Make a system account that has no password, and so takes only keys."""
    number = str(_FIRST_USER - 1)
    made = {
        "group": [name, "x", number, ""],
        "gshadow": [name, "!", "", ""],
        "passwd": [name, "x", number, name, "", home, "/bin/bash"],
        "shadow": [name, "*", *[""] * 7],
    }
    merge(root, {db: {name: {"row": row, "fields": [], "new": True}} for db, row in made.items()})
