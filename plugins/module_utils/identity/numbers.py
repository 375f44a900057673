"""Names and their numbers, from one place or another, and where two places disagree."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from .. import storage
from ..command import attempt
from ..lines import some
from ..part import Data

ETC = Path("/etc")
KINDS = {"passwd": ("user", "uid"), "group": ("group", "gid")}
# By database, then by name.
Numbers = Mapping[str, Mapping[str, int]]
REMEDY = (
    "Motley renumbers nothing. Correct the inventory, or renumber the account and its files "
    "yourself, or accept the difference by naming it in identity_ignore."
)


def _rows(text: str) -> dict[str, list[str]]:
    rows = [line.split(":") for line in text.splitlines()]
    # The first of a name counts. NIS's + and - lines have no number.
    return {row[0]: row for row in reversed(rows) if len(row) > 3 and row[2].isdecimal()}


def local_rows(database: str) -> dict[str, list[str]]:
    return _rows(storage.read(ETC / database) or "")


def lookup(database: str, keys: Iterable[object], service: str = "") -> dict[str, list[str]]:
    """Ask the name service, or one of its sources, for names and numbers."""
    words = [str(key) for key in keys]
    command = ["getent", *(["-s", service] if service else []), "--", database, *words]
    return _rows(attempt(command, timeout=300).out) if words else {}


def of(rows: Mapping[str, list[str]]) -> dict[str, int]:
    return {name: int(row[2]) for name, row in rows.items()}


def local() -> dict[str, dict[str, int]]:
    return {database: of(local_rows(database)) for database in KINDS}


def listed(wanted: Data) -> dict[str, dict[str, int]]:
    return {"passwd": {n: u["uid"] for n, u in wanted["users"].items()}, "group": wanted["groups"]}


def clashes(
    ours: Numbers, place: str, theirs: Numbers, other_place: str, ignore: Collection[str]
) -> Iterator[str]:
    for database, (kind, unit) in KINDS.items():
        known = theirs[database]
        owners = {number: name for name, number in known.items()}
        for name, number in ours[database].items():
            if name in ignore or known.get(name) == number:
                continue
            if name in known:
                yield f"{kind} {name} has {unit} {number} {place} and {known[name]} {other_place}"
            elif number in owners and owners[number] not in ignore:
                yield f"{unit} {number} is {name}'s {place} and {owners[number]}'s {other_place}"


def refusal(found: Iterable[str]) -> str:
    return f"{some(found, 12, '; ')}. {REMEDY}"


def is_personal(number: int) -> bool:
    """Packages number their accounts as they come, so those differ between hosts."""
    return 1000 <= number < 60000 or number > 65535


def disagreements(hosts: Mapping[str, Numbers], ignore: Collection[str]) -> Iterator[str]:
    for database, (kind, unit) in KINDS.items():
        by_name: dict[str, dict[object, list[str]]] = {}
        by_number: dict[int, dict[object, list[str]]] = {}
        for host, found in hosts.items():
            for name, number in found[database].items():
                if name not in ignore:
                    by_name.setdefault(name, {}).setdefault(number, []).append(host)
                    by_number.setdefault(number, {}).setdefault(name, []).append(host)
        for name, places in by_name.items():
            if len(places) > 1:
                yield f"{kind} {name} has {unit} {spread(places)}"
        for number, places in by_number.items():
            # Two names for a number are no disagreement if the same hosts have both.
            if len({tuple(names) for names in places.values()}) > 1:
                yield f"{unit} {number} belongs to {spread(places)}"


def spread(places: Mapping[object, list[str]]) -> str:
    return " but ".join(f"{value} on {some(hosts)}" for value, hosts in places.items())
