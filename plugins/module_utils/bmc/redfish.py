"""One computer system of a Redfish service: its power and its boot device."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from . import redfish_fans, redfish_readings
from .base import OFF, ON, SHUTDOWN, Bmc, BmcError, Boot, Fans, PassingError, printable
from .options import Access
from .transport import RefusedError, Resource, Transport, dig, link, listed

_RESETS = {
    ON: ("On", "ForceOn", "PushPowerButton"),
    OFF: ("ForceOff",),
    SHUTDOWN: ("GracefulShutdown", "PushPowerButton"),
}
_TARGETS = {
    "pxe": "Pxe",
    "http": "UefiHttp",
    "disk": "Hdd",
    "cdrom": "Cd",
    "setup": "BiosSetup",
    "none": "None",
}
_MODES = {"uefi": "UEFI", "bios": "Legacy"}
_TARGET, _ENABLED, _MODE = (f"BootSourceOverride{end}" for end in ("Target", "Enabled", "Mode"))


class Redfish(Bmc):
    def __init__(self, access: Access) -> None:
        super().__init__(access)
        self._http = Transport(access)
        self._found: str | None = None

    def close(self) -> None:
        self._http.close()

    @property
    def _path(self) -> str:
        # Before Python 3.12, cached_property has one lock for all BMCs.
        self._found = self._found or self._find()
        return self._found

    def _find(self) -> str:
        collection = link(self._http.get("/redfish/v1/"), "Systems") or "/redfish/v1/Systems"
        paths = [path for each in self._http.members(collection) if (path := link(each))]
        by_id = {unquote(path.rstrip("/").rpartition("/")[2]): path for path in paths}
        wanted = self.access.system
        if wanted in by_id:
            return by_id[wanted]
        if not wanted and len(paths) == 1:
            return paths[0]
        if wanted:
            named = [path for path in paths if wanted.lower() in self._names(path)]
            if len(named) == 1:
                return named[0]
        problem = f"no one system called {wanted!r}" if wanted else f"{len(paths)} systems"
        raise BmcError(
            f"{self.access.address} has {problem}. Set bmc_system to one of: "
            f"{printable(', '.join(by_id)) or '(it lists none)'}."
        )

    def _names(self, path: str) -> list[str]:
        system = self._http.get(path)
        return [str(system[key]).lower() for key in ("Id", "Name", "HostName") if system.get(key)]

    def _system(self) -> Resource:
        return self._http.get(self._path)

    def state(self) -> str:
        state = self._system().get("PowerState")
        if not state:
            raise PassingError(f"{self.access.address} does not know the power's state.")
        return re.sub("(?<=[a-z])(?=[A-Z])", " ", printable(state)).lower()

    def _order(self, order: str) -> bool:
        action = dig(self._system(), "Actions", "#ComputerSystem.Reset")
        allowed = listed(action, "ResetType@Redfish.AllowableValues")
        if not allowed and isinstance(info := dig(action, "@Redfish.ActionInfo"), str):
            for parameter in listed(self._http.get(info), "Parameters"):
                if dig(parameter, "Name") == "ResetType":
                    allowed = listed(parameter, "AllowableValues")
        kind = next((each for each in _RESETS[order] if each in allowed or not allowed), None)
        if kind is None:
            return False
        target = dig(action, "target") or f"{self._path.rstrip('/')}/Actions/ComputerSystem.Reset"
        try:
            self._http.post(str(target), {"ResetType": kind})
        except RefusedError as error:
            if order == SHUTDOWN and not allowed and error.status == 400:
                return False
            if self.state() != (ON if order == ON else OFF):  # Else it had just got there.
                raise
        return True

    def boot(self) -> Boot:
        boot = self._system().get("Boot")
        target, mode = printable(dig(boot, _TARGET) or "None"), dig(boot, _MODE)
        return Boot(
            next((name for name, theirs in _TARGETS.items() if theirs == target), target),
            {"Once": False, "Continuous": True}.get(str(dig(boot, _ENABLED))),
            next((name for name, theirs in _MODES.items() if theirs == mode), None),
        )

    def offered_boot(self, wanted: Boot) -> Boot:
        boot = self._system().get("Boot")
        for key, value in self._override(wanted).items():
            allowed = listed(boot, f"{key}@Redfish.AllowableValues")
            if allowed and value not in allowed:
                raise BmcError(
                    f"The BMC does not offer the boot device {wanted}: its {key} is one of "
                    f"{printable(', '.join(map(str, allowed)))}."
                )
        if wanted.mode and wanted.device != "none" and not dig(boot, _MODE):
            raise BmcError("The BMC offers no choice of UEFI or BIOS. Leave the boot mode unset.")
        return wanted

    @staticmethod
    def _override(wanted: Boot) -> dict[str, str]:
        if wanted.device == "none":
            return {_ENABLED: "Disabled"}
        return {
            _TARGET: _TARGETS[wanted.device],
            _ENABLED: "Continuous" if wanted.persistent else "Once",
            **({_MODE: _MODES[wanted.mode]} if wanted.mode else {}),
        }

    def _send_boot(self, wanted: Boot) -> None:
        system, change = self._system(), self._override(wanted)
        # Where the mode is the firmware's to set, even the present one is refused.
        if _MODE in change and change[_MODE] == dig(system, "Boot", _MODE):
            del change[_MODE]
        self._http.patch(self._path, {"Boot": change})

    def events(self, count: int) -> list[dict[str, Any]]:
        return redfish_readings.events(self._http, self._system(), count)

    def sensors(self) -> list[dict[str, Any]]:
        return redfish_readings.sensors(self._http, self._system())

    def fans(self) -> Fans:
        return redfish_fans.find(self._http, self._system())
