"""Time limits, in Slurm's spellings and in ordinary ones."""

from __future__ import annotations

import math
import re

from ..module_utils.errors import InputError
from ..module_utils.values import parse_duration

_UNLIMITED = ("unlimited", "infinite", "-1")
_CLOCK = re.compile(r"(?:([0-9]{1,5})-)?([0-9]{1,8}(?::[0-9]{1,8}){0,2})")


def minutes(text: str, what: str) -> float:
    """Read a limit, rounded up to minutes as Slurm does. No limit is infinity."""
    text = text.strip().lower()
    if text in _UNLIMITED:
        return math.inf
    if clock := _CLOCK.fullmatch(text):
        fields = [int(field) for field in clock[2].split(":")]
        units = (3600, 60, 1) if clock[1] or len(fields) == 3 else (60, 1)
        seconds = 86400 * int(clock[1] or 0) + sum(n * unit for n, unit in zip(fields, units))
    else:
        try:
            seconds = parse_duration(text, what)
        except InputError:
            raise InputError(
                f"{what} is {text!r}, which is no time. Write '2-12:00:00', '12:00:00', 36h or "
                "UNLIMITED."
            ) from None
    return math.ceil(seconds / 60)


def for_slurm(text: str, what: str) -> str:
    """Return a limit as Slurm reads it; one in a spelling of Slurm's stays as it is."""
    limit = minutes(text, what)
    if limit == math.inf or _CLOCK.fullmatch(text):
        return text
    hours, rest = divmod(int(limit), 60)
    return f"{hours // 24}-{hours % 24:02}:{rest:02}:00"
