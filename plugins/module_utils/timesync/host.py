"""Who keeps this host's clock, and whether Motley is to."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import occupancy, storage
from ..command import which
from ..errors import MotleyError
from ..packages import apt, frozen, manager
from ..part import Data
from . import config, measure, nics

_PROC = Path("/proc")
_CAP_SYS_TIME = 25
# By process name, which the kernel cuts at 15 characters.
_NTP = {"chronyd": measure.chrony, "ntpd": measure.ntpd, "systemd-timesyn": measure.timesyncd}
PTP_DAEMONS = ("timemaster", "phc2sys", "ptp4l", "sfptpd", "ptpd", "ptpd2")
_TIMESYNCD = ("/usr/lib/systemd/systemd-timesyncd", "/lib/systemd/systemd-timesyncd")


def can_set_clock() -> bool:
    """The capability counts only in the first user namespace."""
    held = re.search(r"^CapEff:\s*(\w+)", storage.read(_PROC / "self/status") or "", re.M)
    mapped = (storage.read(_PROC / "self/uid_map") or "0 0 4294967295").split()
    return bool(held and int(held[1], 16) >> _CAP_SYS_TIME & 1 and mapped[2:] == ["4294967295"])


def running() -> list[str]:
    names = set()
    for path in _PROC.glob("[0-9]*/comm"):
        with suppress(OSError, UnicodeError):
            names.add(path.read_text().strip())
    return [name for name in (*_NTP, "ntp-daemon", *PTP_DAEMONS) if name in names]


def _installed() -> str | None:
    if any(map(os.path.exists, _TIMESYNCD)):
        return "systemd-timesyn"
    return next((name for name in ("chronyd", "ntpd") if which(name)), None)


def is_ours() -> bool:
    text = storage.read(Path(config.family().conf)) or ""
    with suppress(MotleyError):
        return text.startswith(config.MARK) or bool(storage.load_state("timesync").get("taking"))
    return False


def _may_be_offered() -> bool:
    """Without package lists there is no telling, and asking dnf can mean a download."""
    if frozen.is_frozen():
        return bool(which("chronyd"))
    if not manager.is_here():
        return False
    listed = any(Path("/var/lib/apt/lists").glob("*Packages*"))
    return manager.is_dnf() or not listed or bool(apt.candidate("chrony"))


def ptp_interface(wanted: Data) -> str | None:
    return (wanted["ptp"]["interface"] or nics.best_clock()) if wanted["ptp"] else None


def _theirs(name: str, is_running: bool, limit: float) -> dict[str, Any]:
    reading, problem = None, "it is not running"
    if is_running and name in _NTP:
        with suppress(ValueError, KeyError):  # Some other version's words.
            reading = _NTP[name]()
        problem = measure.fault(reading, limit) or ""
    elif is_running:
        problem = "Motley cannot read its offset"
    name = name.replace("timesyn", "timesyncd")
    return {"name": name, "offset": reading and reading.offset, "problem": problem}


def look(wanted: Data) -> dict[str, Any]:
    daemons, ours, can_set = running(), is_ours(), can_set_clock()
    # One that is installed and stopped is the site's choice too, unless it came in an image.
    stopped = None if ours or daemons or frozen.is_frozen() else _installed()
    other = None if ours else next(iter(daemons), stopped)
    unclaimed = can_set and not other
    applies = bool(wanted["asked"] or ours or (unclaimed and _may_be_offered()))
    interface = ptp_interface(wanted)
    own_ptp = ("ptp4l", "phc2sys") if os.path.exists(config.PTP_CONF) else ()
    return {
        "applies": applies,
        "ours": ours,
        "can_set": can_set,
        "busy": applies and occupancy.runs_job(),
        "serves": applies and wanted["serve"],
        "ptp": interface,
        "ptp_found": interface in nics.names(),
        "ptp_rivals": [name for name in daemons if name in PTP_DAEMONS and name not in own_ptp],
        "theirs": other and _theirs(other, other in daemons, wanted["max_offset"]),
    }
