"""IPMI 2.0 through ipmitool, which reads the password from its environment."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ..command import Output, attempt, wait_until
from ..sensors.bmc import rows
from .base import OFF, ON, SHUTDOWN, Bmc, BmcError, Boot, Fans, PassingError, printable

_ORDERS = {ON: "on", OFF: "off", SHUTDOWN: "soft"}
# Boot options, parameter 5: the first byte's flags, and bits 5:2 of the second.
_VALID, _PERSISTENT, _EFI = 0x80, 0x40, 0x20
_DEVICES = {"none": 0, "pxe": 1, "disk": 2, "cdrom": 5, "setup": 6}
_SUPERMICRO = (10876, 47488)
_FAN_MODES = {"Standard": 0, "FullSpeed": 1, "Optimal": 2, "HeavyIO": 4}
_STATUS = {"ok": "ok", "nc": "warning", "cr": "critical", "nr": "critical"}
_BUSY = re.compile("node busy|insufficient resources", re.IGNORECASE)
_PASSING = re.compile(
    "node busy|insufficient resources|timeout|no response|not supported in present state|"
    "unable to establish|did not end within|initialization in progress",
    re.IGNORECASE,
)
# Another try at these would only bring the account nearer to being locked.
_LOGIN = re.compile("RAKP . (HMAC|message)|open session response|cipher suite id", re.IGNORECASE)
_SLOW_SECONDS = 300  # The sensors' records are read a few bytes at a time.


class Ipmi(Bmc):
    def state(self) -> str:
        said = self._run("chassis", "power", "status")
        if not (match := re.search(r"Chassis Power is (on|off)\b", said)):
            raise BmcError(f"ipmitool gave no power state: {printable(said)[:200]}")
        return match[1]

    def _order(self, order: str) -> bool:
        try:
            self._run("chassis", "power", _ORDERS[order])
        except BmcError as error:
            if order == SHUTDOWN and "Invalid" in str(error):
                return False
            raise
        return True

    def boot(self) -> Boot:
        flags, device = self._raw(0, 9, 5, 0, 0, least=4)[2:4]
        number = device >> 2 & 15
        return Boot(
            {code: name for name, code in _DEVICES.items()}.get(number, f"device {number}"),
            bool(flags & _PERSISTENT) if flags & _VALID else None,
            "uefi" if flags & _EFI else "bios",
        )

    def offered_boot(self, wanted: Boot) -> Boot:
        if wanted.device not in _DEVICES:
            raise BmcError(
                f"IPMI has no boot device {wanted.device!r}. Use Redfish, or one of: "
                f"{', '.join(_DEVICES)}."
            )
        return wanted._replace(mode=wanted.mode or "uefi")  # IPMI cannot leave it open.

    def _send_boot(self, wanted: Boot) -> None:
        # Raw, so that the flags do not depend on how a version of ipmitool combines its options.
        flags = _VALID | _PERSISTENT * bool(wanted.persistent) | _EFI * (wanted.mode == "uefi")
        # Parameter 3 keeps the choice beyond 60 s, and 4 has the firmware read it anew.
        for optional in ((3, 0x08), (4, 0x01, 0x01)):
            with suppress(BmcError):
                self._raw(0, 8, *optional)
        flags *= wanted.device != "none"
        self._raw(0, 8, 5, flags, _DEVICES[wanted.device] << 2, 0, 0, 0)

    def events(self, count: int) -> list[dict[str, Any]]:
        said = self._run("sel", "elist", "last", str(count), timeout=_SLOW_SECONDS)
        return parse_events(said)[-count:]

    def sensors(self) -> list[dict[str, Any]]:
        output = self._attempt("sensor", timeout=_SLOW_SECONDS)
        # It fails if one sensor does, having printed the rest.
        found = parse_sensors(output.out)
        if output.code and not found:
            raise self._failure(output)
        return found

    def fans(self) -> Fans:
        maker = int.from_bytes(self._raw(6, 1, least=9)[6:9], "little") & 0xFFFFF
        if maker not in _SUPERMICRO:  # To another maker's BMC, the same bytes mean something else.
            raise BmcError(
                f"The BMC (manufacturer {maker}) offers no fan profile over IPMI, where Motley "
                "knows only Supermicro's. Try Redfish."
            )
        now = self._raw(0x30, 0x45, 0, least=1)[0]
        return Fans(
            {code: name for name, code in _FAN_MODES.items()}.get(now, f"mode {now}"),
            list(_FAN_MODES),
            lambda name: self._raw(0x30, 0x45, 1, _FAN_MODES[name]),
        )

    def _raw(self, *request: int, least: int = 0) -> bytes:
        said = self._run("raw", *(f"{byte:#04x}" for byte in request))
        if not re.fullmatch(rf"(\s*[0-9a-f]{{2}}){{{least},}}\s*", said):
            raise BmcError(f"The BMC's answer makes no sense: {printable(said)[:200]!r}")
        return bytes.fromhex(said)

    def _run(self, *words: str, timeout: float = 60) -> str:
        output = self._attempt(*words, timeout=timeout)
        if output.code:
            raise self._failure(output)
        return output.out

    def _attempt(self, *words: str, timeout: float) -> Output:
        access = self.access
        argv = ["ipmitool", "-I", "lanplus", "-H", access.host, "-p", str(access.port)]
        argv += ["-U", access.user, "-E", "-N", "3", "-R", "2"]
        argv += ["-C", str(access.cipher_suite)] if access.cipher_suite else []
        # Only -v tells a refused login from silence, but it also changes how lists are printed.
        argv += ["-v"] if words[0] == "chassis" else []
        env = {"IPMITOOL_PASSWORD": access.password, "TZ": "UTC"}
        outputs = []

        def served() -> bool:
            outputs.append(attempt([*argv, *words], env=env, timeout=timeout))
            return not (outputs[-1].code and _BUSY.search(outputs[-1].err))

        wait_until(served, min(60, access.timeout))
        return outputs[-1]

    def _failure(self, output: Output) -> BmcError:
        lines = [line for line in output.err.splitlines() if line and "IANA" not in line]
        said = printable(" | ".join(list(dict.fromkeys(lines))[-3:])) or output.complaint
        where = self.access.address
        if "Unable to establish" not in output.err:
            return (PassingError if _PASSING.search(said) else BmcError)(f"{where}: {said}")
        if _LOGIN.search(said) and not _BUSY.search(said):
            return BmcError(
                f"{where} refused the login ({said}). Check bmc_user, bmc_password and "
                "bmc_cipher_suite."
            )
        return PassingError(
            f"{where} gives no session ({said}). Check bmc_address, and that IPMI over LAN is on."
        )


def parse_events(output: str) -> list[dict[str, Any]]:
    """Columns: id, date, time, then the event. Some kinds of record have no date or time."""
    events = []
    for line in output.splitlines():
        number, *cells = (printable(cell) for cell in line.split("|"))
        if not cells or not re.fullmatch("[0-9a-f]{1,4}", number):
            continue
        when = None
        stamp = re.match(r"(\d\d)/(\d\d)/(?:20)?(\d\d) (\d\d:\d\d:\d\d)", " ".join(cells[:2]))
        if stamp:
            when = f"20{stamp[3]}-{stamp[1]}-{stamp[2]}T{stamp[4]}"
        if stamp or cells[0] in ("Pre-Init", "Unspecified"):
            cells = cells[2:]
        message = ", ".join(filter(None, cells))
        events.append({"id": number, "time": when, "severity": None, "message": message})
    return events


def parse_sensors(output: str) -> list[dict[str, Any]]:
    def number(cell: str) -> float | None:
        return float(cell) if re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,6})?", cell) else None

    return [
        {
            "name": cells[0],
            "value": number(cells[1]),
            "unit": None if cells[2] in ("", "discrete") else cells[2],
            "status": _STATUS.get(cells[3]),
            "critical": number(cells[8]),
        }
        for cells in rows(output)
    ]
