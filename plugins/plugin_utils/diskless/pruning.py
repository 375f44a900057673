"""Which images may go, and what the ledger then no longer says."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils.netboot import protocol
from . import catalog

Data = Mapping[str, Any]
# An image that the ledger lacks may be one that another run is about to record.
_UNRECORDED_SECONDS = 86400


def pinned(definitions: object) -> set[str]:
    """Return every digest within motley_releases, whichever pool or class it is for."""
    found = re.findall(r"[0-9a-f]{64}", json.dumps(definitions, default=str).lower())
    return {f"sha256:{digits}" for digits in found}


def protected(notes: Data, defined: Collection[str], in_use: Collection[str]) -> set[str]:
    """Return those in use, and the newest build of each release that can still be asked for."""
    names = {*defined, catalog.BASELINE, catalog.TECHNICIAN}
    builds = catalog.builds(notes)
    return {*in_use, *(digest for name in names for digest in builds.get(name, {}))}


def doomed(notes: Data, stored: Data, safe: Collection[str], keep: int) -> list[str]:
    """`stored` is the builder's {digest: {manifest, age}}. The `keep` newest of the rest stay."""
    recorded = catalog.manifests(notes)
    spare = [
        digest
        for digest, each in stored.items()
        if digest not in safe and (digest in recorded or each["age"] > _UNRECORDED_SECONDS)
    ]
    spare.sort(key=lambda digest: (-stored[digest]["manifest"]["built"], digest))
    lost = [digest for digest in recorded if digest not in stored and digest not in safe]
    return sorted([*spare[keep:], *lost])


def losses(notes: Data, stored: Data, safe: Collection[str]) -> list[str]:
    """Say, after the builder's name, which recorded images it has no whole copy of."""
    needed = (
        f"No build gives the same digest again. Copy its directory into {protocol.STORE} from "
        "another boot server or a backup, or move its nodes to a new image with 'upgrade'."
    )
    return [
        f"has lost image {digest}, which the ledger names. "
        + (needed if digest in safe else "No node needs it any longer.")
        for digest in sorted(catalog.manifests(notes).keys() - stored.keys())
    ]


def forgotten(notes: Data, gone: Collection[str]) -> dict[str, Any]:
    """Return the notes to write, with None for each that is to be deleted."""
    changes: dict[str, Any] = {n: None for n in map(catalog.manifest_note, gone) if n in notes}
    for name, built in catalog.builds(notes).items():
        left = {digest: hosts for digest, hosts in built.items() if digest not in gone}
        if left != built:
            changes[catalog.build_note(name)] = left or None
            if not left and catalog.definition_note(name) in notes:
                changes[catalog.definition_note(name)] = None
    return changes
