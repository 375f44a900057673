"""Put rules into whichever filter a host runs. The note holds those that were last confirmed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from .. import storage, undo
from ..part import Data
from . import firewalld, nftables

NAME = "firewall"


def digest(rules: Sequence[Data]) -> str:
    return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()


def plan(rules: Sequence[Data]) -> undo.Change:
    note, change, zoned = storage.load_state(NAME), undo.Change(), firewalld.runs()
    if zoned:
        firewalld.plan(rules, note.get("rich", []), change)
    nftables.plan([] if zoned else rules, note.get("listing", ""), change)
    if not change.diff and note.get("rules", []) != rules:
        header = {"before_header": NAME, "after_header": NAME}
        change.diff.append({**header, "before": "", "after": "(the rules in force are noted)\n"})
    return change


def in_force(rules: Sequence[Data]) -> str:
    ours = {*storage.load_state(NAME).get("rich", []), *firewalld.render(rules)}
    return nftables.listing() + (firewalld.listing(ours) if firewalld.runs() else "")


def keep(rules: Sequence[Data]) -> None:
    note, zoned = storage.load_state(NAME), firewalld.runs()
    # A firewalld that is stopped still has them, for when it starts again.
    rich = note.get("rich", [])
    if zoned:
        # Noted first, so that a kill leaves no permanent rule that nobody owns.
        storage.save_state(NAME, {**note, "rich": sorted({*rich, *firewalld.render(rules)})})
        firewalld.keep(rules, rich)
        rich = firewalld.render(rules)
    listing = nftables.keep([] if zoned else rules)
    storage.save_state(
        NAME, {"rules": rules, "rich": rich, "listing": listing} if rules or rich else {}
    )


def held() -> str | None:
    """Return the digest of the rules that are in force, or None if they have been disturbed."""
    note = storage.load_state(NAME)
    rules = note.get("rules", [])
    return None if undo.is_pending(NAME) or (note and plan(rules).diff) else digest(rules)
