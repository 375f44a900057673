"""The listed users and groups, on one host."""

from __future__ import annotations

import shlex
from typing import Any

from .. import storage
from ..command import run
from ..part import Data
from . import numbers

Commands = list[list[str]]


def _known(wanted: Data) -> dict[str, dict[str, list[str]]]:
    """Return what the host has under the listed names and numbers, from any source."""
    known = {}
    for database, listed in numbers.listed(wanted).items():
        rows = numbers.local_rows(database)
        unknown = [key for name in listed if name not in rows for key in (name, listed[name])]
        known[database] = {**numbers.lookup(database, unknown), **rows}
    return known


def conflicts(wanted: Data) -> list[str]:
    known, ignore = _known(wanted), wanted["ignore"]
    there = {database: numbers.of(rows) for database, rows in known.items()}
    found = list(numbers.clashes(numbers.listed(wanted), "in the inventory", there, "here", ignore))
    for name, user in wanted["users"].items():
        row = known["passwd"].get(name)
        if row and name not in ignore and row[2] == str(user["uid"]) and row[3] != str(user["gid"]):
            found.append(f"user {name} has gid {user['gid']} in the inventory and {row[3]} here")
    return found


def creations(wanted: Data) -> Commands:
    known, local = _known(wanted), numbers.local_rows("passwd")

    def shared(database: str, number: int) -> list[str]:
        """A number that is taken has come this far only through identity_ignore."""
        return ["--non-unique"] * (number in numbers.of(known[database]).values())

    commands = [
        ["groupadd", *shared("group", gid), "--gid", str(gid), name]
        for name, gid in wanted["groups"].items()
        if name not in known["group"]
    ]
    for name, user in wanted["users"].items():
        if name not in known["passwd"]:
            system = user["system"]
            commands.append(
                [
                    *("useradd", *["--system"] * system, *shared("passwd", user["uid"])),
                    *("--uid", str(user["uid"]), "--gid", str(user["gid"]), "--no-create-home"),
                    *(
                        "--home-dir",
                        user["home"] or ("/nonexistent" if system else f"/home/{name}"),
                    ),
                    *("--shell", user["shell"] or ("/usr/sbin/nologin" if system else "/bin/bash")),
                    # No password matches it. sshd may take useradd's own "!" for a locked account.
                    *("--comment", user["comment"] or "", "--password", "*", name),
                ]
            )
        elif name in local:
            for key, column in (("comment", 4), ("shell", 6)):
                if user[key] and [user[key]] != local[name][column : column + 1]:
                    commands.append(["usermod", f"--{key}", user[key], name])
    return commands


def carry_out(commands: Commands, check_mode: bool) -> dict[str, Any]:
    for command in () if check_mode else commands:
        run(command)
    text = "".join(shlex.join(command) + "\n" for command in commands)
    diff = {"before_header": "accounts", "after_header": "accounts", "before": "", "after": text}
    return {"changed": bool(commands), "diff": [diff] if commands else []}


def note(**changes: object) -> None:
    state = storage.load_state("identity")
    if {**state, **changes} != state:
        storage.save_state("identity", {**state, **changes})


def memberships(wanted: Data, check_mode: bool) -> dict[str, Any]:
    """Add the listed members, and remove only those that an earlier list had."""
    due, had = wanted["members"], storage.load_state("identity").get("members", {})
    rows = numbers.local_rows("group")
    names = {name for members in due.values() for name in members}
    users = {*numbers.local_rows("passwd"), *wanted["users"]}
    users |= set(numbers.lookup("passwd", sorted(names - users)))
    commands, warnings = [], []
    for group in {**had, **due}:
        there = rows[group][3].split(",") if group in rows else []
        gone = [name for name in had.get(group, []) if name not in due.get(group, [])]
        commands += [["gpasswd", "--delete", name, group] for name in gone if name in there]
        for name in (name for name in due.get(group, []) if name not in there):
            if group not in rows and not (check_mode and group in wanted["groups"]):
                warnings.append(f"{name} is not put in {group}, which is no group of /etc/group.")
            elif name not in users:
                warnings.append(f"{name} is not put in {group}, since there is no such user.")
            else:
                commands.append(["gpasswd", "--add", name, group])
    if not check_mode:  # First, so that a killed run leaves no member that Motley has forgotten.
        note(members={g: sorted({*had.get(g, []), *due.get(g, [])}) for g in {**had, **due}})
    result = carry_out(commands, check_mode)
    if not check_mode:
        note(members=due)
    return {**result, "warnings": warnings}
