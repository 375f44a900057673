"""A Redfish system's event log and sensors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from .base import BmcError, printable
from .transport import RefusedError, Resource, Transport, dig, link, listed

# The hardware's own log, by the names that makers give it, the most fitting first.
_LOGS = ("sel", "iml", "eventlog", "platformlog", "standardlog", "log1", "log")
_UNITS = {"Cel": "degrees C", "V": "Volts", "A": "Amps", "W": "Watts", "%": "percent"}
_UNITS.update({"{rev}/min": "RPM", "Percent": "percent"})
# Before the resource Sensors: the chassis' link, the list in it, and each entry's reading.
_OLD = {
    "Thermal": (
        ("Temperatures", "ReadingCelsius", "Cel"),
        ("Fans", "Reading", None),
    ),
    "Power": (
        ("Voltages", "ReadingVolts", "V"),
        ("PowerControl", "PowerConsumedWatts", "W"),
        ("PowerSupplies", "LastPowerOutputWatts", "W"),
    ),
}


def related(http: Transport, system: Resource, kind: str) -> Iterator[Resource]:
    """Yield the system's Chassis, or the managers that it is ManagedBy."""
    return (http.whole(each) for each in listed(system, "Links", kind) if link(each))


def events(http: Transport, system: Resource, count: int) -> list[dict[str, Any]]:
    logs: dict[str, str] = {}
    for owner in (system, *related(http, system, "ManagedBy")):
        services = link(owner, "LogServices")
        for path in filter(None, map(link, http.members(services) if services else [])):
            logs.setdefault(path.rstrip("/").rpartition("/")[2].lower(), path)
    name = next((name for name in _LOGS if name in logs), None)
    entries = link(http.get(logs[name]), "Entries") if name else None
    if not entries:
        has = printable(", ".join(logs)) or "none"
        raise BmcError(f"The BMC offers no event log over Redfish (its logs: {has}). Try IPMI.")
    # Some BMCs list the newest first, and some the oldest. Their clocks jump, and their ids do not.
    members = list(http.members(entries))
    if all(_id(each).isdecimal() for each in members):
        members.sort(key=lambda each: int(_id(each)))
    else:
        members = sorted(map(http.whole, members), key=_created)
    return [
        {
            "id": _id(each),
            "time": _text(each.get("Created")),
            "severity": (_text(each.get("Severity")) or "").lower() or None,
            "message": _text(each.get("Message") or each.get("MessageId")) or "",
        }
        for each in map(http.whole, members[-count:])
    ]


def _id(entry: Resource) -> str:
    return printable(entry.get("Id") or (link(entry) or "").rstrip("/").rpartition("/")[2])[:100]


def _created(entry: Resource) -> float:
    try:
        when = datetime.fromisoformat(str(entry.get("Created")).replace("Z", "+00:00"))
    except ValueError:
        return 0
    return (when if when.tzinfo else when.replace(tzinfo=timezone.utc)).timestamp()


def sensors(http: Transport, system: Resource) -> list[dict[str, Any]]:
    found, offered = [], False
    for chassis in related(http, system, "Chassis"):
        offered |= any(link(chassis, key) for key in (*_OLD, "Sensors"))
        # Where a BMC has both, either may be partial, and the old ones take two requests.
        old = list(_old(http, chassis))
        names = {each["name"] for each in old}
        found += old + [each for each in _new(http, chassis) if each["name"] not in names]
    if not offered:
        raise BmcError("The BMC offers no sensors over Redfish. Try IPMI.")
    return found


def _old(http: Transport, chassis: Resource) -> Iterator[dict[str, Any]]:
    for key, lists in _OLD.items():
        try:
            resource = http.get(path) if (path := link(chassis, key)) else {}
        except RefusedError as error:
            if error.status != 404 or not link(chassis, "Sensors"):
                raise
            continue
        for name, reading, unit in lists:
            for each in filter(_is_fitted, listed(resource, name)):
                limit = each.get("UpperThresholdCritical")
                yield _sensor(each, each.get(reading), unit or each.get("ReadingUnits"), limit)


def _new(http: Transport, chassis: Resource) -> Iterator[dict[str, Any]]:
    path = link(chassis, "Sensors")
    for each in filter(_is_fitted, map(http.whole, list(http.members(path)) if path else [])):
        limit = dig(each, "Thresholds", "UpperCritical", "Reading")
        yield _sensor(each, each.get("Reading"), each.get("ReadingUnits"), limit)


def _is_fitted(sensor: object) -> bool:
    return isinstance(sensor, dict) and dig(sensor, "Status", "State") != "Absent"


def _sensor(sensor: Resource, value: object, unit: object, limit: object) -> dict[str, Any]:
    names = (sensor.get(key) for key in ("Name", "FanName", "Id", "MemberId"))
    return {
        "name": _text(next(filter(None, names), "unnamed")),
        "value": _number(value),
        "unit": _UNITS.get(str(unit), _text(unit)),
        "status": (_text(dig(sensor, "Status", "Health")) or "").lower() or None,
        "critical": _number(limit),
    }


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    return float(value) if math.isfinite(value) else None


def _text(value: object) -> str | None:
    return None if value is None else printable(value)
