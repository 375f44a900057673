"""The BMC's temperatures, from `ipmitool sensor` through the host's own interface."""

from __future__ import annotations

import re
from pathlib import Path

from ..command import which
from ..hardware.tool import run_tool
from .reading import Reading, Sample, believed, kind_of, limit, numbered

_DEVICES = ("dev/ipmi0", "dev/ipmi/0", "dev/ipmidev/0")


def is_present(root: Path = Path("/")) -> bool:
    return any((root / device).exists() for device in _DEVICES)


def read(root: Path = Path("/"), timeout: float = 45) -> Sample:
    if not is_present(root):
        return Sample([])
    program = which("ipmitool")
    if not program:
        return Sample([], "ipmitool is not installed")
    outcome = run_tool([program, "sensor"], timeout)
    # It fails if one sensor does, having printed the rest.
    readings = parse(outcome.output.decode(errors="replace"))
    problem = None if readings else f"ipmitool {outcome.problem or 'printed no temperature'}"
    return Sample(readings, problem, outcome.stuck)


def rows(output: str) -> list[list[str]]:
    """Columns: name, value, unit, status, three lower limits, then the upper ones, rising."""
    lines = ([cell.strip() for cell in line.split("|")] for line in output.splitlines())
    return [cells for cells in lines if len(cells) == 10 and cells[0].isprintable()]


def parse(output: str) -> list[Reading]:
    readings = []
    for cells in rows(output):
        name, value, unit = cells[:3]
        if unit not in ("degrees C", "degrees F") and (unit or "temp" not in name.lower()):
            continue
        now, *upper = (_celsius(cell, unit) for cell in (value, *cells[7:]))
        high, critical, fatal = map(limit, upper)
        kind = kind_of(name)
        readings.append(Reading(f"bmc/{name}", kind, believed(now, kind), high, critical or fatal))
    return numbered(readings)


def _celsius(cell: str, unit: str) -> float | None:
    if not unit or not re.fullmatch(r"-?[0-9]{1,6}(\.[0-9]{1,6})?", cell):
        return None
    return float(cell) if unit == "degrees C" else (float(cell) - 32) * 5 / 9
