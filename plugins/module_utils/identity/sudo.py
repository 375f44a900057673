"""The administrators' sudo rules."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .. import files, storage
from ..command import attempt, which
from ..part import Data

MARK = "# Written by Motley's role identity. Edits are overwritten."
SUDOERS = Path("/etc/sudoers")
RULES = Path("/etc/sudoers.d/motley-admin")


def text(wanted: Data) -> str:
    group = wanted["admin_group"].replace(" ", "\\ ")
    return "\n".join([MARK, *(f"%{group} {rule}" for rule in wanted["sudo_rules"]), ""])


def objection(wanted: Data) -> str | None:
    """Return what visudo has against the rules, where it is installed."""
    if not which("visudo") or storage.read(RULES) == text(wanted):
        return None
    # Without --strict, a misspelt word passes for an alias that may be defined elsewhere.
    output = attempt(["visudo", "--check", "--strict", "--file=-"], stdin=text(wanted))
    return output.complaint if output.code else None


def converge(wanted: Data, check_mode: bool) -> dict[str, Any]:
    if not wanted["sudo_rules"]:
        return files.sync([files.Entry(str(RULES), "absent")], check_mode)
    entry = files.Entry(
        str(RULES),
        content=text(wanted).encode(),
        mode="0440",
        validate="visudo --check --strict --file=%s",
    )
    result = files.sync([entry], check_mode)
    main = storage.read(SUDOERS)
    if main is not None and not re.search(rf"^[#@]includedir\s+{RULES.parent}", main, re.M):
        result["warnings"] = [f"{SUDOERS} ignores {RULES}. Add '@includedir {RULES.parent}'."]
    return result
