"""What is asked of a BMC in one visit, and doing it for one node or for many."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from ..errors import InputError, MotleyError
from ..values import parse_count, parse_duration, parse_flag, parse_text
from . import connect
from .base import DEVICES, MODES, OFF, ON, Bmc, Boot
from .options import parse_choice

KEYS = (
    *("state", "grace", "boot_device", "boot_persistent", "boot_mode"),
    *("fan_profile", "events", "sensors"),
)
STATUS, CYCLE = "status", "cycle"
_SYNONYMS = {
    "network": "pxe",
    "net": "pxe",
    "hdd": "disk",
    "cd": "cdrom",
    "dvd": "cdrom",
    "efi": "uefi",
    "legacy": "bios",
}
_EVENTS = 20


class Request(NamedTuple):
    state: str
    grace: int
    boot: Boot | None
    fan_profile: str | None  # STATUS only reads it.
    events: int
    sensors: bool

    @property
    def changes(self) -> bool:
        return self.state != STATUS or bool(self.boot) or self.fan_profile not in (None, STATUS)

    def as_dict(self, usual_mode: object = None) -> dict[str, Any]:
        """Return what `parse` reads back, fit for JSON."""
        found = {**self._asdict(), "grace": f"{self.grace}s"}
        if boot := found.pop("boot"):
            found.update(boot_device=boot.device, boot_persistent=boot.persistent)
            found["boot_mode"] = boot.mode or usual_mode
        return found


def parse(given: Mapping[str, Any], prefix: str = "") -> Request:
    values = {key: given[key] for key in KEYS if given.get(key) not in (None, "")}

    def word(key: str, choices: tuple[str, ...]) -> str:
        value = _SYNONYMS.get(str(values[key]).strip().lower(), values[key])
        return parse_choice(value, prefix + key, choices)

    # YAML reads a bare on or off as a boolean.
    spelt = values.get("state", STATUS)
    values["state"] = {"True": ON, "False": OFF}.get(str(spelt), spelt)
    state = word("state", (STATUS, ON, OFF, CYCLE))
    boot = None
    persistent = parse_flag(values.get("boot_persistent", False), f"{prefix}boot_persistent")
    mode = word("boot_mode", MODES) if "boot_mode" in values else None
    if "boot_device" in values:
        boot = Boot(word("boot_device", DEVICES), persistent, mode)
    elif persistent or mode:
        raise InputError(
            f"{prefix}boot_{'mode' if mode else 'persistent'} is set without {prefix}boot_device. "
            f"Set that to one of: {', '.join(DEVICES)}."
        )
    fans = parse_text(values.get("fan_profile", ""), f"{prefix}fan_profile")
    events = values.get("events", 0)
    if str(events).strip().isalpha():
        events = _EVENTS * parse_flag(events, f"{prefix}events")
    return Request(
        state,
        parse_duration(values.get("grace", "2m" if state == OFF else 0), f"{prefix}grace"),
        boot,
        STATUS if fans.lower() == STATUS else fans or None,
        parse_count(events, f"{prefix}events"),
        parse_flag(values.get("sensors", False), f"{prefix}sensors"),
    )


def blank(**more: str) -> dict[str, Any]:
    return {"changed": False, "before": {}, "after": {}, "warnings": [], **more}


def serve(
    bmc: Bmc, request: Request, check_mode: bool, turn: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """Return what was found and done. After a failure, that is `error` and what came before it."""
    result = blank()
    with closing(bmc):
        with _noting(result):
            _change(bmc, request, check_mode, turn, result)
        if request.events and result["before"]:
            with _noting(result):
                result["events"] = bmc.events(request.events)
        if request.sensors and result["before"]:
            with _noting(result):
                result["sensors"] = bmc.sensors()
    return result


@contextmanager
def _noting(result: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except (MotleyError, OSError, ValueError, OverflowError, RecursionError) as error:
        said = str(error)
        if not isinstance(error, (MotleyError, OSError)):
            said = f"The BMC's answer cannot be used ({type(error).__name__}). Update its firmware."
        result["error"] = f"{result.get('error', '')} {said}".strip()


def _change(
    bmc: Bmc, request: Request, dry: bool, turn: Callable[[], object], result: dict[str, Any]
) -> None:
    before, after = result["before"], result["after"]
    before["power"] = after["power"] = bmc.state()
    # All that can be refused is, before the first change.
    profile, boot = None, request.boot and bmc.offered_boot(request.boot)
    if request.fan_profile:
        fans = bmc.fans()
        before["fan_profile"] = after["fan_profile"] = fans.profile
        result["fan_profiles"] = list(fans.choices)
        profile = None if request.fan_profile == STATUS else fans.named(request.fan_profile)
    if boot:
        now = bmc.boot()
        before["boot"] = after["boot"] = str(now)
        if not now.meets(boot):
            shown = boot._replace(mode=boot.mode or now.mode) if dry else bmc.set_boot(boot)
            result["changed"], after["boot"] = True, str(shown)
            if not shown.meets(boot):
                result["warnings"].append(
                    f"The BMC took the boot device {boot}, and shows {shown}."
                )
    if profile and profile != before["fan_profile"]:
        if not dry:
            bmc.set_fans(profile)
        result["changed"], after["fan_profile"] = True, profile
    if request.state in (STATUS, before["power"]):
        return
    result["changed"], after["power"] = True, None  # Unknown, should the order fail.
    if not dry and request.state == OFF:
        bmc.off(request.grace)
    elif not dry and request.state == ON:
        bmc.on(turn)
    elif not dry:
        bmc.cycle(request.grace, turn)
    after["power"] = OFF if request.state == OFF else ON
    result["cycled"] = request.state == CYCLE and before["power"] != OFF


def diff(result: Mapping[str, Any], name: str) -> dict[str, str]:
    after = {**result["after"], **({"power": "off, then on"} if result.get("cycled") else {})}
    found = {}
    for side, values in (("before", result["before"]), ("after", after)):
        found[side] = "".join(f"{key}: {value or 'unknown'}\n" for key, value in values.items())
        found[f"{side}_header"] = name
    return found


class Stagger:
    """Let no more than `batch` callers through in any `delay` seconds."""

    def __init__(self, batch: int, delay: float) -> None:
        self._turns: deque[float] = deque(maxlen=batch)
        self._delay = delay
        self._lock = threading.Lock()

    def __call__(self) -> None:
        with self._lock:
            if len(self._turns) == self._turns.maxlen:
                time.sleep(max(0, self._turns[0] + self._delay - time.monotonic()))
            self._turns.append(time.monotonic())


def serve_all(
    nodes: Mapping[str, Mapping[str, Any]], check_mode: bool, parallel: int, turn: Stagger
) -> dict[str, dict[str, Any]]:
    """Serve each {connection, request}. One BMC's failure does not touch the others."""
    due = [(connect(node["connection"]), parse(node["request"])) for node in nodes.values()]
    with ThreadPoolExecutor(parallel) as pool:
        served = pool.map(lambda each: serve(each[0], each[1], check_mode, turn), due)
        return dict(zip(nodes, served))
