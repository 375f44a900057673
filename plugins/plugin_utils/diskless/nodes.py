"""Read how each diskless node is plugged in, and what it is told at its boot."""

from __future__ import annotations

import hashlib
import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ...module_utils import subnets
from ...module_utils.errors import InputError
from ...module_utils.kernel import arguments
from ...module_utils.network.spec import LACP, choose
from ...module_utils.values import parse_count, parse_duration, parse_flag, parse_names, parse_text

VARIABLES = (
    *(f"motley_boot_{name}" for name in ("mac", "address", "bond", "vlan", "mtu", "firmware")),
    *(f"node_agent_{name}" for name in ("authorized_keys", "require_tpm", "interval")),
    *("ansible_host", "ansible_user", "ansible_ssh_user", "slurm_node_name"),
    *("boot_server_console", "kernel_args"),
)
CONSOLE = ["tty0", "ttyS0,115200"]
Problems = list[tuple[str, str]]  # Of hosts and messages.
_T = TypeVar("_T")
_MAC = re.compile(
    r"[0-9a-f]{1,2}([:-])[0-9a-f]{1,2}(?:\1[0-9a-f]{1,2}){4}"
    r"|[0-9a-f]{4}([.-])[0-9a-f]{4}\2[0-9a-f]{4}|[0-9a-f]{6}-?[0-9a-f]{6}"
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_KEY = re.compile(r"(?:^|\s)(?:ssh|ecdsa|sk)-\S+ AAAA[A-Za-z0-9+/=]+(?:\s|$)")


class Node(NamedTuple):
    name: str
    macs: list[str]
    addresses: list[str]  # Each with the prefix length that it was given, if any.
    bond: str | None
    vlan: int | None
    mtu: int | None
    firmware: str
    args: list[str]
    user: str | None
    keys: list[str]
    require_tpm: bool
    interval: int


def key_of(host: str) -> str:
    """Return the name of a host's files on a boot server."""
    return host if _NAME.fullmatch(host) else "_" + hashlib.sha256(host.encode()).hexdigest()[:32]


def plain_address(value: object) -> str | None:
    """Return the address that a value is, or None if it is a name or anything else."""
    try:
        return str(ipaddress.ip_address(value.strip(" []"))) if isinstance(value, str) else None
    except ValueError:
        return None


def parse_mac(value: object, what: str) -> str:
    if isinstance(value, (int, float)):
        raise InputError(
            f"{what} has {value!r}: YAML has read it as a number. Put the MAC address in quotes."
        )
    text = parse_text(value, what).lower()
    if not _MAC.fullmatch(text):
        raise InputError(f"{what} has {value!r}. Write a MAC address such as 3c:ec:ef:aa:bb:0c.")
    parts = re.split(r"[:.-]", text)
    octets = (
        [part.zfill(2) for part in parts] if len(parts) == 6 else re.findall("..", "".join(parts))
    )
    if int(octets[0], 16) & 1 or set(octets) == {"00"}:
        raise InputError(
            f"{what} has {value!r}, which no NIC can have. Write the NIC's own address."
        )
    return ":".join(octets)


def parse_macs(value: object, what: str) -> list[str]:
    macs = [parse_mac(item, what) for item in subnets.entries(value, what)]
    if not macs:
        raise InputError(f"{what} is not set. Give the MAC address of the NIC that boots.")
    if len(set(macs)) < len(macs):
        raise InputError(f"{what} is {value!r}, which has one address twice. Give each port's own.")
    return macs


def parse_addresses(value: object, what: str) -> list[str]:
    found = []
    for item in subnets.entries(value, what):
        read = subnets.parse_prefixed if "/" in str(item) else subnets.parse_address
        found.append(read(plain_address(item) or item, what))
    if len({subnets.version(each) for each in found}) < len(found):
        raise InputError(f"{what} is {value!r}. Give at most one IPv4 and one IPv6 address.")
    return found


def _addresses(host: str, given: Mapping[str, Any]) -> list[str]:
    found = parse_addresses(given["motley_boot_address"], "motley_boot_address")
    if not found and (default := plain_address(given["ansible_host"] or host)):
        found = parse_addresses(default, "ansible_host")
    if not found:
        raise InputError("Ansible reaches it by name. Give its address in motley_boot_address.")
    return found


def _name(host: str, given: object) -> str:
    for name in (host, str(given or "")):
        if _NAME.fullmatch(name) and not plain_address(name):
            return name
    raise InputError("Its name in the inventory is no host name. Give it one in slurm_node_name.")


def _bond(value: object, macs: list[str]) -> str | None:
    what = "motley_boot_bond"
    if value in (None, "") and len(macs) > 1:
        raise InputError(f"motley_boot_mac has several ports. Set {what}: lacp or active-backup.")
    if value in (None, ""):
        return None
    return choose(value, what, (LACP, "lacp", "active-backup")).replace("lacp", LACP)


def number(value: object, what: str, low: int, high: int) -> int | None:
    if value in (None, ""):
        return None
    found = parse_count(value, what, minimum=low)
    if found > high:
        raise InputError(f"{what} is {value!r}. Write a number from {low} to {high}.")
    return found


def parse_firmware(value: object) -> str:
    return choose(value or None, "motley_boot_firmware", ("uefi", "bios"))


def _args(given: object, console: object) -> list[str]:
    words = arguments.parse(given, "kernel_args")
    if ours := [word for word in words if word.startswith(("motley.", "initrd="))]:
        raise InputError(f"kernel_args holds {ours[0]!r}, which the boot server sets. Remove it.")
    what = "boot_server_console"
    names = " ".join(parse_names(CONSOLE if console is None else console, what)).split()
    consoles = arguments.parse([f"console={n.removeprefix('console=')}" for n in names], what)
    return arguments.merge(consoles, words)


def _keys(value: object) -> list[str]:
    what = "node_agent_authorized_keys"
    lines = [line.strip() for item in parse_names(value, what) for line in item.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not all(map(_KEY.search, lines)):
        # Not shown, since it may be a private key.
        raise InputError(
            f"{what} has a line that is no public key. Write those of authorized_keys."
        )
    return lines


def collecting(host: str, problems: Problems) -> Callable[[Callable[[], _T], _T], _T]:
    """Return a function that tries a reader, and notes its refusal in place of raising it."""

    def attempt(read: Callable[[], _T], otherwise: _T) -> _T:
        try:
            return read()
        except InputError as error:
            problems.append((host, str(error)))
            return otherwise

    return attempt


def parse_node(host: str, given: Mapping[str, Any], problems: Problems) -> Node:
    """Return as much as could be read, so that one run can name every mistake."""
    attempt: Callable[[Callable[[], Any], Any], Any] = collecting(host, problems)
    macs = attempt(lambda: parse_macs(given["motley_boot_mac"], "motley_boot_mac"), [])
    addresses = attempt(lambda: _addresses(host, given), [])
    least = 1280 if any(":" in each for each in addresses) else 576
    tpm, interval = given["node_agent_require_tpm"], given["node_agent_interval"]
    user = given["ansible_user"] or given["ansible_ssh_user"]
    return Node(
        attempt(lambda: _name(host, given["slurm_node_name"]), host),
        macs,
        addresses,
        attempt(lambda: _bond(given["motley_boot_bond"], macs), None),
        attempt(lambda: number(given["motley_boot_vlan"], "motley_boot_vlan", 1, 4094), None),
        attempt(lambda: number(given["motley_boot_mtu"], "motley_boot_mtu", least, 65535), None),
        attempt(lambda: parse_firmware(given["motley_boot_firmware"]), "uefi"),
        attempt(lambda: _args(given["kernel_args"], given["boot_server_console"]), []),
        str(user) if user else None,
        attempt(lambda: _keys(given["node_agent_authorized_keys"]), []),
        attempt(lambda: tpm is None or parse_flag(tpm, "node_agent_require_tpm"), True),
        attempt(lambda: max(1, parse_duration(interval or "30s", "node_agent_interval")), 30),
    )
