"""The role's variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..network.spec import parse_interfaces
from ..part import Data
from ..values import parse_flag, parse_names
from .ports import ETHERNET, INFINIBAND

NAMES = (
    *("enabled", "soft_roce", "subnet_manager", "ipoib", "rate", "ignored_ports"),
    *("perftest", "max_latency", "min_bandwidth"),
)
_GBITS = {
    "": 1.0,
    **dict.fromkeys(("g", "gb/s", "gb/sec", "gbps", "gbit", "gbit/s"), 1.0),
    **dict.fromkeys(("mb/s", "mb/sec", "mbps", "mbit", "mbit/s"), 0.001),
}
_MICROSECONDS = {"": 1.0, "ns": 0.001, "ms": 1000.0}
_MICROSECONDS.update(dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "\u03bcs"), 1.0))


def _amount(value: object, what: str, units: Mapping[str, float], example: str) -> float:
    match = re.fullmatch(r" *([0-9]{1,9}(?:\.[0-9]{1,9})?) *(\S*) *", str(value))
    if not match or match[2].lower() not in units or not float(match[1]):
        raise InputError(f"{what} is {value!r}. Write a number above 0, such as {example}.")
    if re.match("[GM]B(/|ps)", match[2]):
        raise InputError(f"{what} is {value!r}, which reads as bytes. Write bits, as in {example}.")
    return float(match[1]) * units[match[2].lower()]


def _rate(value: object, what: str) -> float:
    return _amount(value, what, _GBITS, "200Gb/s")


def _port(name: object, what: str) -> str:
    text = str(name).strip(" ")
    if text.lower() in (INFINIBAND, ETHERNET):
        return text.lower()
    if not re.fullmatch(r"[\w.-]+([/:][0-9]{1,3})?", text, re.ASCII):
        raise InputError(
            f"{what} names {name!r}. Name a device (mlx5_0), one of its ports (mlx5_0/1), "
            "infiniband or ethernet."
        )
    return text.replace(":", "/")


def _rates(value: object, what: str) -> dict[str, float]:
    if isinstance(value, Mapping):
        return {_port(key, what): _rate(each, f"{what}.{key}") for key, each in value.items()}
    return {} if value is None else {"all": _rate(value, what)}


def _auto_or_flag(value: object, what: str) -> bool | None:
    if value is None or str(value).strip().lower() == "auto":
        return None
    try:
        return parse_flag(value, what)
    except InputError:
        raise InputError(f"{what} is {value!r}. Write auto, true or false.") from None


def parse(options: Data) -> dict[str, Any] | None:
    enabled = _auto_or_flag(options.get("enabled"), "rdma_enabled")
    if enabled is False:
        return None
    soft_roce = parse_names(options.get("soft_roce"), "rdma_soft_roce")
    for name in soft_roce:
        if not re.fullmatch(r"\w[\w.-]{0,14}", name, re.ASCII):
            raise InputError(f"rdma_soft_roce names {name!r}. Name an interface, such as eth1.")
    ignored = parse_names(options.get("ignored_ports"), "rdma_ignored_ports")
    asked = {
        "soft_roce": sorted(set(soft_roce)),
        "subnet_manager": parse_flag(options.get("subnet_manager", False), "rdma_subnet_manager"),
        "interfaces": parse_interfaces(options.get("ipoib"), "rdma_ipoib", kind="infiniband"),
        "rate": _rates(options.get("rate"), "rdma_rate"),
        "min_bandwidth": _rates(options.get("min_bandwidth"), "rdma_min_bandwidth"),
        "perftest": _auto_or_flag(options.get("perftest"), "rdma_perftest"),
    }
    return {
        **asked,
        "asked": bool(enabled or any(asked.values())),
        "ignored_ports": [_port(name, "rdma_ignored_ports") for name in ignored],
        "max_latency": _amount(
            options.get("max_latency", 10), "rdma_max_latency", _MICROSECONDS, "10us"
        ),
    }
