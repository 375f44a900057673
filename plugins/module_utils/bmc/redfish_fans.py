"""Fan profiles, which Redfish leaves to each maker."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from .base import BmcError, Fans, printable
from .redfish_readings import related
from .transport import Resource, Transport, dig, link, listed

# Neither lists its choices beside the setting.
_DELL = ("Default Thermal Profile Settings", "Maximum Performance", "Minimum Power", "Sound Cap")
_HPE = ("OptimalCooling", "IncreasedCooling", "MaximumCooling", "EnhancedCooling")


def find(http: Transport, system: Resource) -> Fans:
    for path, keys, known in _places(http, system):
        holder = dig(http.get(path), *keys[:-1])
        choices = listed(holder, f"{keys[-1]}@Redfish.AllowableValues")
        now = dig(holder, keys[-1])
        if now or choices:
            names = [*map(printable, choices or known)]
            return Fans(printable(now) if now else None, names, partial(_choose, http, path, keys))
    raise BmcError(
        "The BMC offers no fan profile that Motley knows: those of Dell, HPE, OpenBMC and "
        "Supermicro. Set it in the BMC's own interface."
    )


def _choose(http: Transport, path: str, keys: Sequence[str], profile: str) -> None:
    body: Any = profile
    for key in reversed(keys):
        body = {key: body}
    http.patch(path, body)


def _places(
    http: Transport, system: Resource
) -> Iterator[tuple[str, Sequence[str], Sequence[str]]]:
    """Yield where a profile may be: the resource, the keys within it, and the usual choices."""
    for manager in related(http, system, "ManagedBy"):
        if path := link(manager, "Oem", "Supermicro", "FanMode"):
            yield path, ["Mode"], ()
        if dig(manager, "Oem", "OpenBmc", "Fan") and (path := link(manager)):
            yield path, ["Oem", "OpenBmc", "Fan", "Profile"], ()
        for path in map(link, listed(manager, "Links", "Oem", "Dell", "DellAttributes")):
            if path and "System.Embedded.1" in path.split("/"):
                yield path, ["Attributes", "ThermalSettings.1.ThermalProfile"], _DELL
    for chassis in related(http, system, "Chassis"):
        if path := link(chassis, "Thermal"):
            yield path, ["Oem", "Hpe", "ThermalConfiguration"], _HPE
