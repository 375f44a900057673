"""The role's variables, and the spelling of small times."""

from __future__ import annotations

import re
from typing import Any

from .. import subnets
from ..errors import InputError
from ..host_role import Groups
from ..lines import parse_line, parse_lines, parse_settings
from ..part import Data
from ..values import parse_duration, parse_flag

OPTIONS = (
    *("enabled", "servers", "pools", "serve", "allow", "max_offset", "wait", "step_under_jobs"),
    *("hardware_timestamps", "ptp", "ptp_interface", "ptp_settings", "extra_lines"),
)
_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9}
_HOST = r"\w[\w.-]*|[0-9A-Fa-f]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*"
# A word, a number or an extension field's type, and so no second host. chronyd judges the rest.
_OPTION = r"[A-Za-z]+|[+-]?[0-9]*\.?[0-9]+(e-?[0-9]+)?|F[0-9]{3}"


def parse_offset(value: object, what: str) -> float:
    """Read a time in seconds."""
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) *(\w+)", str(value).strip().lower())
    if not match or match[2] not in _UNITS or not float(match[1]):
        raise InputError(f"{what} is {value!r}. Write a time above zero, such as 100ms or 50us.")
    return float(match[1]) * _UNITS[match[2]]


def format_offset(seconds: float) -> str:
    unit = next((unit for unit in ("s", "ms", "us") if abs(seconds) >= _UNITS[unit]), "ns")
    return f"{round(abs(seconds) / _UNITS[unit], 1):.10g} {unit}"


def _sources(value: object, what: str) -> list[str]:
    like = "one host name or address in each entry, then any of chrony's options"
    return parse_lines(value, what, f"({_HOST})( +({_OPTION}))*", like)


def _ptp(options: Data) -> dict[str, Any] | None:
    interface = options.get("ptp_interface") or None
    if interface:
        like = "an interface's name"
        interface = parse_line(interface, "timesync_ptp_interface", r"\w[\w.-]{0,14}", like)
    settings = parse_settings(options.get("ptp_settings"), "timesync_ptp_settings")
    if not parse_flag(options.get("ptp", bool(interface)), "timesync_ptp"):
        return None
    return {"interface": interface, "settings": settings}


def parse(options: Data, host: str, groups: Groups, alone: bool) -> dict[str, Any] | None:
    def flag(name: str, default: bool) -> bool:
        return parse_flag(options.get(name, default), f"timesync_{name}")

    automatic = str(options.get("enabled", "auto")).strip().lower() == "auto"
    try:
        if not automatic and not flag("enabled", True):
            return None
    except InputError:
        said = options["enabled"]
        raise InputError(f"timesync_enabled is {said!r}. Write auto, true or false.") from None
    controllers = [str(name) for name in groups.get("slurm_controller", [])]
    servers = _sources(options.get("servers"), "timesync_servers")
    pools = _sources(options.get("pools"), "timesync_pools")
    ptp, serve = _ptp(options), flag("serve", host in controllers)
    if not (servers or pools or ptp or controllers or serve):
        if automatic and not alone:  # Workers without Slurm keep the clock that they have.
            return None
        raise InputError(
            "There is no source of time: the inventory has no slurm_controller. Name one in "
            "timesync_servers, or set timesync_serve to make this host's own clock the reference."
        )
    # A backup controller follows only those before it, so that no two follow each other.
    follows = controllers[: controllers.index(host)] if host in controllers else controllers
    return {
        "asked": bool(alone or not automatic or servers or pools or ptp or flag("serve", False)),
        "servers": servers,
        "pools": pools,
        "follows": [] if servers or pools else follows,
        "ptp": ptp,
        "serve": serve,
        "allow": subnets.parse_subnets(options.get("allow") or None, "timesync_allow"),
        "max_offset": parse_offset(options.get("max_offset", "100ms"), "timesync_max_offset"),
        "wait": parse_duration(options.get("wait", "60s"), "timesync_wait"),
        "step_under_jobs": flag("step_under_jobs", False),
        "hardware_timestamps": flag("hardware_timestamps", True),
        "extra_lines": parse_lines(options.get("extra_lines"), "timesync_extra_lines"),
    }
