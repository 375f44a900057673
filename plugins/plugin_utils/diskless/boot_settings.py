"""Read the variables of the role `boot_server`."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils import subnets
from ...module_utils.boot_server.dnsmasq import LOADERS
from ...module_utils.errors import InputError
from ...module_utils.network.spec import choose
from ...module_utils.values import parse_duration, parse_flag, parse_list, parse_mapping, parse_text
from .nodes import CONSOLE, Problems, collecting, number

# Each with boot_server_ before it. The first are a server's own, the others the same for all.
OWN: dict[str, Any] = {
    "enabled": True,
    "interface": None,
    "advertise": "prefix",
    "ram_dir": "/run/motley-boot",
    "loaders": {},
}
SHARED: dict[str, Any] = {
    "port": 8069,
    "subnets": [],
    "dynamic_ranges": [],
    "dns": [],
    "search": [],
    "jitter": "auto",
}
DEFAULTS = {f"boot_server_{k}": v for k, v in {**OWN, **SHARED, "console": CONSOLE}.items()}
EVERY_SERVER = "boot_server"  # In a problem, in the place of a host.


class Subnet(NamedTuple):
    network: subnets.Network
    gateway: str | None = None


class Range(NamedTuple):
    first: ipaddress.IPv4Address | ipaddress.IPv6Address
    last: ipaddress.IPv4Address | ipaddress.IPv6Address

    def holds(self, address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
        within = int(self.first) <= int(address) <= int(self.last)
        return within and address.version == self.first.version


class Shared(NamedTuple):
    port: int
    subnets: list[Subnet]
    dynamic: list[Range]
    dns: list[str]
    search: list[str]
    jitter: int | None


def is_enabled(value: object, host: str) -> bool:
    return value is None or parse_flag(value, f"{host}: boot_server_enabled")


def parse_port(value: object) -> int:
    return number(value, "boot_server_port", 1, 65535) or int(SHARED["port"])


def _subnet(item: object, what: str) -> Subnet:
    keys = ("subnet", "gateway")
    given = parse_mapping(item, what, keys) if isinstance(item, Mapping) else {"subnet": item}
    found = subnets.network(subnets.parse_subnet(given.get("subnet"), what))
    if not given.get("gateway"):
        return Subnet(found)
    gateway = subnets.parse_address(given["gateway"], f"{what}: gateway")
    address = ipaddress.ip_address(gateway)
    if address not in found and not (
        address.is_link_local and address.version == found.version == 6
    ):
        raise InputError(f"{what}: the gateway {gateway} is outside {found}. Give one within it.")
    return Subnet(found, gateway)


def parse_subnets(value: object) -> list[Subnet]:
    what = "boot_server_subnets"
    items = [value] if isinstance(value, Mapping) else subnets.entries(value, what)
    found = [_subnet(item, what) for item in items]
    ordered = sorted((each.network for each in found), key=ipaddress.get_mixed_type_key)
    for one, other in zip(ordered, ordered[1:]):
        if other.network_address in one:
            raise InputError(f"{what} has {one} and {other}, which overlap. Keep one of them.")
    return found


def parse_ranges(value: object) -> list[Range]:
    what, found = "boot_server_dynamic_ranges", []
    for item in value.split(",") if isinstance(value, str) else parse_list(value, what):
        if not (text := parse_text(item, what)):
            continue
        first, dash, last = text.partition("-")
        if dash:
            ends = [ipaddress.ip_address(subnets.parse_address(e, what)) for e in (first, last)]
        else:
            whole = subnets.network(subnets.parse_subnet(text, what))
            ends = [whole[0], whole[-1]]
        if ends[0].version != ends[1].version or int(ends[0]) > int(ends[1]):
            raise InputError(f"{what} has {item!r}. Write a range such as 10.0.0.100-10.0.0.199.")
        found.append(Range(*ends))
    return found


def _dns(value: object) -> list[str]:
    what = "boot_server_dns"
    return [subnets.parse_address(item, what) for item in subnets.entries(value, what)]


def _search(value: object) -> list[str]:
    what = "boot_server_search"
    names = [parse_text(item, what) for item in subnets.entries(value, what)]
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}", name):
            raise InputError(f"{what} has {name!r}. Write a domain such as cluster.example.org.")
    return names


def _jitter(value: object) -> int | None:
    if value is None or str(value).strip().lower() == "auto":
        return None
    return parse_duration(value, "boot_server_jitter")


def parse_shared(given: Mapping[str, Any], problems: Problems) -> Shared:
    attempt: Any = collecting(EVERY_SERVER, problems)
    return Shared(
        attempt(lambda: parse_port(given["port"]), 0),
        attempt(lambda: parse_subnets(given["subnets"]), []),
        attempt(lambda: parse_ranges(given["dynamic_ranges"]), []),
        attempt(lambda: _dns(given["dns"]), []),
        attempt(lambda: _search(given["search"]), []),
        attempt(lambda: _jitter(given["jitter"]), None),
    )


def _interface(value: object) -> str:
    what = "boot_server_interface"
    if value in (None, ""):
        raise InputError(f"{what} is not set. Name the interface that faces the diskless nodes.")
    name = parse_text(value, what)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,14}", name) or name == "lo":
        raise InputError(f"{what} is {value!r}. Write one interface's name, such as eth1.")
    return name


def _path(value: object, what: str) -> str:
    path = parse_text(value, what).rstrip("/")
    if not re.fullmatch(r"(/[A-Za-z0-9_+-][A-Za-z0-9_.+-]*)+", path):
        raise InputError(f"{what} is {value!r}. Write an absolute path of letters, digits and _.+-")
    return path


def _loaders(value: object) -> dict[str, str]:
    what = "boot_server_loaders"
    return {k: _path(v, f"{what}.{k}") for k, v in parse_mapping(value, what, LOADERS).items()}


def parse_own(host: str, given: Mapping[str, Any], problems: Problems) -> dict[str, Any]:
    attempt: Any = collecting(host, problems)
    ram, kinds = given["ram_dir"] or OWN["ram_dir"], ("prefix", "router", "none")
    return {
        "interface": attempt(lambda: _interface(given["interface"]), None),
        "advertise": attempt(
            lambda: choose(given["advertise"], "boot_server_advertise", kinds), ""
        ),
        "ram_dir": attempt(lambda: _path(ram, "boot_server_ram_dir"), OWN["ram_dir"]),
        "loaders": attempt(lambda: _loaders(given["loaders"]), {}),
    }
