"""Ask a time daemon how far off the clock is."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..command import attempt
from .options import format_offset

_SPANS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_SPANS.update(month=2629800, y=31557600)


class Reading(NamedTuple):
    source: str
    offset: float  # Seconds ahead of the source.
    age: int = 0  # Of the last sample, in seconds.
    pending: float = 0.0  # What chronyd has yet to add to the clock.


def chrony() -> Reading | None:
    """`tracking` alone would not do: it says Normal long after the last source went silent."""
    tracking = attempt(["chronyc", "-c", "tracking"], timeout=10).out.strip().split(",")
    if len(tracking) < 14 or tracking[13] == "Not synchronised":
        return None
    for line in attempt(["chronyc", "-c", "sources"], timeout=10).out.splitlines():
        row = line.split(",")
        if len(row) >= 10 and row[1] == "*" and int(row[5], 8):
            # A sample is relative to chronyd's idea of the time, which the clock is slewed to.
            pending = float(tracking[4])
            return Reading(row[2], float(row[7]) - pending, int(row[6]), pending)
    return None


def ntpd() -> Reading | None:
    said = attempt(["ntpq", "-n", "-c", "rv"], timeout=10).out
    fields = dict(re.findall(r"(\w+)=([^,\s]+)", said))
    if "offset" not in fields or re.search("leap_alarm|sync_unspec|sync_local", said):
        return None
    return Reading(fields.get("refid", "its source"), -float(fields["offset"]) / 1000)


def timesyncd() -> Reading | None:
    said = attempt(["timedatectl", "timesync-status"], timeout=10).out
    server, offset = re.search(r"Server: (\S+)", said), re.search(r"Offset: ([+-])(.+)", said)
    if not server or not offset:
        return None
    parts = re.findall(r"([0-9.]+)([a-z]+)", offset[2].replace("\u03bc", "u"))
    seconds = sum(float(number) * _SPANS[unit] for number, unit in parts)
    return Reading(server[1], -seconds if offset[1] == "+" else seconds)


def fault(reading: Reading | None, limit: float) -> str | None:
    if reading is None:
        return "the clock is not synchronised"
    if abs(reading.offset) <= limit:
        return None
    return (
        f"the clock is {describe(reading.offset)} {reading.source}, and timesync_max_offset is "
        f"{format_offset(limit)}"
    )


def describe(offset: float) -> str:
    return f"{format_offset(offset)} {'ahead of' if offset > 0 else 'behind'}"
