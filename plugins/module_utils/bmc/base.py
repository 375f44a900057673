"""What is the same for every BMC: give an order, and wait until it shows."""

from __future__ import annotations

import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..command import wait_until
from ..errors import MotleyError
from ..values import suggest
from .options import Access

ON, OFF = "on", "off"
SHUTDOWN = "shutdown"  # The order that asks the operating system.
DEVICES = ("pxe", "http", "disk", "cdrom", "setup", "none")
MODES = ("uefi", "bios")
# A BMC may drop an order that closely follows another, and say nothing.
_REPEAT_SECONDS = 20.0
_REST_SECONDS = 2.0  # Without power, within a cycle.
_SETTING_SECONDS = 10


class BmcError(MotleyError):
    pass


class PassingError(BmcError):
    """The BMC is silent or not ready, and may do better in a moment."""


class Boot(NamedTuple):
    device: str  # One of DEVICES, or the BMC's own word.
    persistent: bool | None  # None if the override is not in force.
    mode: str | None

    def __str__(self) -> str:
        if self.device == "none" or self.persistent is None:
            return "none"
        words = [self.device, "persistent" if self.persistent else "once", self.mode]
        return ", ".join(filter(None, words))

    def meets(self, wanted: Boot) -> bool:
        return str(self) == str(wanted._replace(mode=wanted.mode or self.mode))


class Fans(NamedTuple):
    profile: str | None
    choices: Sequence[str]
    choose: Callable[[str], object]

    def named(self, word: str) -> str:
        """Return the BMC's own spelling of a profile."""
        for choice in [*self.choices, *filter(None, [self.profile])]:
            if re.sub(r"[\W_]", "", choice.lower()) == re.sub(r"[\W_]", "", word.lower()):
                return choice
        raise BmcError(
            f"The BMC has no fan profile {word!r}.{suggest(word, self.choices)} "
            f"It offers: {', '.join(self.choices)}."
        )


class Bmc(ABC):
    def __init__(self, access: Access) -> None:
        self.access = access

    @abstractmethod
    def state(self) -> str:
        """Return "on" or "off", or what lies between, such as "powering on"."""

    @abstractmethod
    def _order(self, order: str) -> bool:
        """Send ON, OFF or SHUTDOWN, and say whether the BMC has such an order."""

    @abstractmethod
    def boot(self) -> Boot: ...

    @abstractmethod
    def offered_boot(self, wanted: Boot) -> Boot:
        """Return what would be set for this wish, or refuse it."""

    @abstractmethod
    def _send_boot(self, wanted: Boot) -> None: ...

    @abstractmethod
    def events(self, count: int) -> list[dict[str, Any]]:
        """Return the newest of the event log, oldest first: {id, time, severity, message}."""

    @abstractmethod
    def sensors(self) -> list[dict[str, Any]]:
        """Return {name, value, unit, status, critical} for each. What is unknown is None."""

    @abstractmethod
    def fans(self) -> Fans:
        """Raise BmcError if the BMC offers no profile."""

    def close(self) -> None:  # noqa: B027 (only Redfish keeps a connection)
        pass

    def on(self, before: Callable[[], object] = lambda: None) -> bool:
        """Say whether the power had to change. `before` may wait for this node's turn."""
        if self.state() == ON:
            return False
        before()
        self._reach(ON)
        return True

    def off(self, grace: float = 0) -> bool:
        """Give the operating system `grace` seconds to shut down, and then cut the power."""
        if self.state() == OFF:
            return False
        if not (grace and self._shut_down(grace)):
            self._reach(OFF)
        return True

    def cycle(self, grace: float = 0, before: Callable[[], object] = lambda: None) -> bool:
        """Two orders, since a BMC's own cycle fails from off, and cannot be seen to happen."""
        if self.off(grace):
            time.sleep(_REST_SECONDS)
        before()
        self._reach(ON)
        return True

    def set_boot(self, wanted: Boot) -> Boot:
        """Return what the BMC then shows. Some keep the device, and not the rest."""

        def shown() -> bool:
            now = self.boot()
            return now.device == wanted.device or now.meets(wanted)

        self._send_boot(wanted)
        if not wait_until(shown, min(_SETTING_SECONDS, self.access.timeout)):
            raise BmcError(f"The BMC took the boot device {wanted}, but shows {self.boot()}.")
        return self.boot()

    def set_fans(self, profile: str) -> None:
        def shown() -> bool:
            try:
                return self.fans().profile == profile
            except PassingError:  # An iLO restarts for it.
                return False

        self.fans().choose(profile)
        if not wait_until(shown, self.access.timeout):
            raise BmcError(
                f"The BMC took the fan profile {profile!r}, but does not show it after "
                f"{self.access.timeout} s. This board may lack it."
            )

    def _shut_down(self, grace: float) -> bool:
        def is_off() -> bool:
            try:
                return self.state() == OFF
            except PassingError:
                return False

        try:
            if not self._order(SHUTDOWN):
                return False
        except PassingError:
            pass  # It may have arrived all the same.
        return wait_until(is_off, grace)

    def _reach(self, goal: str) -> None:
        sent, last = -math.inf, ""

        def reached() -> bool:
            nonlocal sent, last
            try:
                now = self.state()
                if now == goal:
                    return True
                last = f"It shows {now}."
                # Only a cut of the power interrupts a change that is under way.
                if (goal == OFF or now == OFF) and time.monotonic() - sent > _REPEAT_SECONDS:
                    if not self._order(goal):
                        raise BmcError(f"The BMC offers no way to turn the power {goal}.")
                    sent = time.monotonic()
            except PassingError as error:
                last = str(error)
            return False

        if not wait_until(reached, self.access.timeout):
            raise BmcError(
                f"The power is not {goal} after {self.access.timeout} s. {last} Look at the BMC's "
                "event log, or raise bmc_timeout."
            )


def printable(text: object) -> str:
    """Return a BMC's words on one line, safe for a terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
