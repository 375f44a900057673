"""What a boot server holds for each node: its kept file, and its last check-in."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from .. import storage
from .places import Places, listing

_TEXTS = ("image", "boot_id", "kind", "state", "detail")


def stamps(places: Places) -> dict[str, int]:
    """Return when each kept file was made. Its copies on all servers have the same time."""
    names = (name for name in listing(places.kept) if not name.startswith("."))
    return {name: (places.kept / name).stat().st_mtime_ns // 10**6 for name in names}


def keep(files: Mapping[str, tuple[bytes, int]], places: Places, check_mode: bool) -> bool:
    """Store kept files with their stamps, and say whether any differs from what was there."""
    changed = False
    if not check_mode:
        # The directory guards them: it is opened to nginx alone, once that has an account.
        storage.make_parents(places.kept)
        places.kept.mkdir(0o700, exist_ok=True)
    for key, (content, stamp) in files.items():
        path = places.kept / key
        differs = not path.exists() or path.read_bytes() != content
        changed |= differs
        if not check_mode:
            if differs:
                storage.install(storage.stage(path, content, 0o644), path)
            os.utime(path, ns=(stamp * 10**6, stamp * 10**6))
    return changed


def check_ins(keys: Iterable[str], places: Places) -> dict[str, dict[str, Any]]:
    """A node wrote these, so nothing but the known fields, of the right types, is passed on."""
    found = {}
    for key in keys:
        with suppress(OSError, ValueError, RecursionError), (places.check_ins / key).open() as file:
            said = json.load(file)
            if isinstance(said, dict):
                uptime = said.get("uptime")
                is_time = isinstance(uptime, (int, float)) and 0 <= uptime < 2**40
                found[key] = {
                    **{k: said[k] if isinstance(said.get(k), str) else None for k in _TEXTS},
                    "uptime": uptime if is_time else None,
                    "age": max(0.0, time.time() - os.fstat(file.fileno()).st_mtime),
                }
    return found
