"""Subnets, addresses and ports, as an inventory writes them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from typing import Union

from .errors import InputError
from .values import parse_list

Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]


def entries(value: object, what: str) -> list[object]:
    """Read a list, or one text with commas or spaces between its entries."""
    if isinstance(value, str):
        if re.search(r"[\r\n]", value.strip()):
            raise InputError(f"{what} is {value!r}, which holds a newline. Write a list.")
        return list(value.replace(",", " ").split())
    return [value] if isinstance(value, (int, float)) else parse_list(value, what)


def _read(
    value: object, what: str, example: str
) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface:
    # Python would take a number for an address, and any text after a % for its scope.
    if isinstance(value, str) and re.fullmatch(r"[0-9A-Fa-f:./]+", value.strip()):
        try:
            return ipaddress.ip_interface(value.strip())
        except ValueError:
            pass
    raise InputError(f"{what} has {value!r}. Write {example}.")


def parse_subnet(value: object, what: str) -> str:
    """Read a subnet, or one address."""
    found = _read(value, what, "a subnet such as 10.0.0.0/24 or fd00::/64")
    if found.ip != found.network.network_address:
        raise InputError(
            f"{what} has {value!r}, an address within a subnet. Write {found.network} for the "
            f"subnet, or {found.ip} for the one host."
        )
    return str(found.network)


def parse_subnets(value: object, what: str) -> list[str]:
    return merged(parse_subnet(item, what) for item in entries(value, what))


def parse_address(value: object, what: str) -> str:
    found = _read(value, what, "an address such as 10.0.0.1")
    if "/" in str(value):
        raise InputError(f"{what} has {value!r}. Write the address alone: {found.ip}.")
    return str(found.ip)


def parse_prefixed(value: object, what: str) -> str:
    """Read an interface's own address, with the length of its subnet."""
    example = "an address with its prefix length, such as 10.0.0.5/24"
    found = _read(value, what, example)
    ends = (found.network.network_address, found.network.broadcast_address)
    if "/" not in str(value) or found.ip.is_multicast or found.ip.is_unspecified:
        raise InputError(f"{what} has {value!r}. Write {example}.")
    if found.version == 4 and found.network.prefixlen < 31 and found.ip in ends:
        raise InputError(f"{what} has {value!r}, which no host can have. Write {example}.")
    return str(found)


def network(text: str) -> Network:
    return ipaddress.ip_network(text, strict=False)


def version(text: str) -> int:
    return 6 if ":" in text else 4


def merged(subnets: Iterable[str]) -> list[str]:
    """Join the subnets that overlap, which one set of nftables cannot hold."""
    found = [network(text) for text in subnets]
    four = ipaddress.collapse_addresses(n for n in found if isinstance(n, ipaddress.IPv4Network))
    six = ipaddress.collapse_addresses(n for n in found if isinstance(n, ipaddress.IPv6Network))
    return [*map(str, four), *map(str, six)]


def within(address: str, subnets: Iterable[str]) -> bool:
    found = ipaddress.ip_interface(address).ip
    return any(found in network(subnet) for subnet in subnets)


def parse_ports(value: object, what: str) -> list[str]:
    """Read ports and ranges of them, and join those that overlap."""
    spans = []
    for item in entries(value, what):
        match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", str(item).strip())
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 0 < low <= high <= 65535:
            raise InputError(
                f"{what} has {item!r}. Write a port from 1 to 65535, or a range such as 8000-8010."
            )
        spans.append([low, high])
    joined: list[list[int]] = []
    for span in sorted(spans):
        if joined and span[0] <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], span[1])
        else:
            joined.append(span)
    return [str(low) if low == high else f"{low}-{high}" for low, high in joined]
