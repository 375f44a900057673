"""A host's note of the settings that `site` last gave it, and of changes that are not finished."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import storage
from ..slurm import conf
from ..slurm.survey import digest

_NOTE = "site"


def _read() -> dict[str, Any]:
    return {"stamps": {}, "open": [], **storage.load_state(_NOTE)}


def look() -> dict[str, Any]:
    scripts = filter(Path.is_file, Path(conf.SCRIPTS).rglob("*"))
    return {**_read(), "scripts": {str(p): digest(storage.read(p) or "") for p in scripts}}


def is_open(phase: str) -> bool:
    return phase in _read()["open"]


def set_open(phase: str, now: bool) -> None:
    note = _read()
    phases = {*note["open"], phase} if now else set(note["open"]) - {phase}
    storage.save_state(_NOTE, {**note, "open": sorted(phases)})


def stamp(stamps: Mapping[str, str]) -> None:
    storage.save_state(_NOTE, {**_read(), "stamps": dict(stamps)})
