"""Read what `adopt` keeps of a host. No password leaves it."""

from __future__ import annotations

import re
import stat
from pathlib import Path
from typing import Any

from .. import munge, services, storage
from ..command import attempt, run
from ..errors import MotleyError
from ..slurmdbd.conf import NAME
from ..slurmdbd.role import existing
from . import conf, hidden
from .scheduler import parse_nodes
from .survey import digest


def read(directory: Path, controller: bool) -> dict[str, Any]:
    texts = conf.with_includes(directory)
    database = existing(directory)
    found: dict[str, Any] = {
        "files": {name: _portable(hidden.hide(text), name) for name, text in texts.items()},
        "digests": {name: digest(text) for name, text in texts.items()},
        "slurmdbd": None,
        "key_mode": f"{stat.S_IMODE(munge.KEY.stat().st_mode):04o}" if munge.KEY.exists() else None,
    }
    if database is not None:
        text = hidden.hide(database)
        found["slurmdbd"] = {"text": _portable(text, NAME), "digest": digest(text)}
    if controller and services.is_active("slurmctld"):
        found["live"] = _live()
    return found


def secrets(directory: Path, names: list[str]) -> dict[str, dict[str, str]]:
    return {name: hidden.secrets(storage.read(directory / name) or "") for name in names}


def _portable(text: str, name: str) -> str:
    """YAML holds only Unicode, so a comment's other bytes are taken for Latin-1."""
    if re.search("[\udc80-\udcff]", re.sub(r"(?<!\\)#.*", "", text)):
        raise MotleyError(f"{name} has bytes that are not UTF-8 outside a comment. Convert it.")
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), text)


def _live() -> dict[str, Any]:
    """Return what scontrol may have set in the controller, and in no file."""
    show = ["scontrol", "--all", "--oneliner", "show"]
    nodes = parse_nodes(run([*show, "nodes"]))
    return {
        "partitions": [
            dict(re.findall(r"(?:^| )(\w+)=(\S*)", line))
            for line in run([*show, "partitions"]).splitlines()
            if line.startswith("PartitionName=")
        ],
        "features": {name: fields.get("AvailableFeatures", "") for name, fields in nodes.items()},
        "stale": bool(
            re.search(r"HASH_VAL +=.*Different", attempt(["scontrol", "show", "config"]).out)
        ),
    }
