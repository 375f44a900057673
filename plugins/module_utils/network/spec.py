"""Read the interfaces that an inventory names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import subnets
from ..errors import InputError
from ..values import parse_count, parse_flag, parse_list, parse_mapping, parse_text, suggest

# Each has name, type, master, mtu, addresses, dhcp, routes, dns and peers, and its type's own keys.
Interface = dict[str, Any]

BACKENDS = ("networkd", "netplan", "networkmanager", "ifupdown")
# In the order in which they are built.
TYPES = {
    "ethernet": (),
    "infiniband": ("mode",),
    "bond": ("ports", "mode", "lacp_rate", "hash_policy"),
    "vlan": ("parent", "id"),
}
LACP = "802.3ad"
_SHARED = ("type", "mtu", "addresses", "dhcp", "gateway", "routes", "dns", "peers")
_HASHES = ("layer3+4", "layer2", "layer2+3", "encap2+3", "encap3+4")
_EVERYWHERE = {4: "0.0.0.0/0", 6: "::/0"}


def choose(value: object, what: str, choices: Sequence[str]) -> str:
    """Read one of several words; the first is the default."""
    word = choices[0] if value is None else parse_text(value, what).lower()
    if word not in choices:
        raise InputError(
            f"{what} is {value!r}.{suggest(word, choices)} Write one of: {', '.join(choices)}."
        )
    return word


def _name(value: object, what: str) -> str:
    name = parse_text(value, what)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,14}", name) or name == "lo":
        raise InputError(
            f"{what} has {value!r}. Write an interface's name, such as eth1, of at most 15 "
            "letters, digits, dots, dashes and underscores."
        )
    return name


def _ranged(value: object, what: str, low: int, high: int) -> int:
    number = parse_count(value, what, minimum=low)
    if number > high:
        raise InputError(f"{what} is {value!r}. Write a number from {low} to {high}.")
    return number


def _route(value: object, what: str, own: Interface) -> dict[str, Any]:
    given = parse_mapping(value, what, ("to", "via", "metric"))
    via = None if given.get("via") is None else subnets.parse_address(given["via"], f"{what}.via")
    if via and str(given.get("to")).strip().lower() == "default":
        to = _EVERYWHERE[subnets.version(via)]
    else:
        to = subnets.parse_subnet(given.get("to"), f"{what}.to")
    if via and subnets.version(via) != subnets.version(to):
        raise InputError(f"{what} leads to {to} by way of {via}. Use one version of IP for both.")
    if via and not own["dhcp"] and not subnets.within(via, [*own["addresses"], "fe80::/10"]):
        raise InputError(
            f"{what} goes by way of {via}, which is in no subnet of {own['name']}. Correct it, or "
            "the interface's addresses."
        )
    metric = given.get("metric")
    metric = None if metric is None else _ranged(metric, f"{what}.metric", 1, 2**32 - 1)
    return {"to": to, "via": via, "metric": metric}


def _own_keys(name: str, kind: str, given: Mapping[str, object], what: str) -> dict[str, Any]:
    mode = given.get("mode")
    if kind == "infiniband":
        return {"mode": choose(mode, f"{what}.mode", ("datagram", "connected"))}
    if kind == "bond":
        ports = [_name(p, f"{what}.ports") for p in subnets.entries(given.get("ports"), what)]
        if not ports:
            raise InputError(f"{what} is a bond without ports. Name them, as in [eth1, eth2].")
        mode = choose(mode, f"{what}.mode", (LACP, "lacp", "active-backup")).replace("lacp", LACP)
        lacp = {
            "lacp_rate": choose(given.get("lacp_rate"), f"{what}.lacp_rate", ("fast", "slow")),
            "hash_policy": choose(given.get("hash_policy"), f"{what}.hash_policy", _HASHES),
        }
        if mode != LACP and given.keys() & lacp.keys():
            raise InputError(f"{what} is {mode}. Remove lacp_rate and hash_policy.")
        return {"ports": ports, "mode": mode, **(lacp if mode == LACP else {})}
    if kind == "vlan":
        dotted = re.fullmatch(r"(.+)\.([0-9]+)", name)
        parent = _name(given.get("parent", dotted and dotted[1]), f"{what}.parent")
        number = _ranged(given.get("id", dotted and dotted[2]), f"{what}.id", 1, 4094)
        if "." in name and name != f"{parent}.{number}":
            raise InputError(f"{what} is VLAN {number} on {parent}. Name it {parent}.{number}.")
        return {"parent": parent, "id": number}
    return {}


def _interface(name: str, value: object, what: str, kind: str | None) -> Interface:
    given = {k: v for k, v in parse_mapping(value, what).items() if v is not None}
    is_vlan = "." in name or given.keys() & TYPES["vlan"]
    guess = "bond" if "ports" in given else "vlan" if is_vlan else "ethernet"
    kind = choose(given.get("type", kind or guess), f"{what}.type", [kind] if kind else list(TYPES))
    parse_mapping(given, what, (*_SHARED, *TYPES[kind]))

    def each(key: str, read: Any) -> list[str]:
        where = f"{what}.{key}"
        return list(dict.fromkeys(read(v, where) for v in subnets.entries(given.get(key), where)))

    found: Interface = {
        "name": name,
        "type": kind,
        "master": None,
        "mtu": _ranged(given["mtu"], f"{what}.mtu", 1280, 65535) if "mtu" in given else None,
        "addresses": each("addresses", subnets.parse_prefixed),
        "dhcp": parse_flag(given.get("dhcp", False), f"{what}.dhcp"),
        "dns": each("dns", subnets.parse_address),
        "peers": each("peers", subnets.parse_address),
        **_own_keys(name, kind, given, what),
    }
    gateways = [{"to": "default", "via": via} for via in each("gateway", subnets.parse_address)]
    found["routes"] = [
        *(_route(route, f"{what}.gateway", found) for route in gateways),
        *(
            _route(r, f"{what}.routes", found)
            for r in parse_list(given.get("routes"), f"{what}.routes")
        ),
    ]
    versions = {*map(subnets.version, found["addresses"]), *([4, 6] if found["dhcp"] else [])}
    for text in [*found["dns"], *found["peers"], *(route["to"] for route in found["routes"])]:
        if subnets.version(text) not in versions:
            raise InputError(
                f"{what} names {text}, and has no IPv{subnets.version(text)} address. Give it one."
            )
    return found


def parse_interfaces(value: object, what: str, kind: str | None = None) -> list[Interface]:
    """Return the interfaces, with the bonds' ports among them, each after those that it needs."""
    named: dict[str, Interface] = {}
    for key, given in parse_mapping(value, what).items():
        name = _name(key, what)
        named[name] = _interface(name, given, f"{what}.{name}", kind)
    for bond in [each for each in named.values() if each["type"] == "bond"]:
        for port in bond["ports"]:
            if port in named:
                raise InputError(
                    f"{what} names {port} twice. As a port of {bond['name']} it can have no "
                    "settings of its own and no second bond."
                )
            named[port] = {**_interface(port, {}, what, "ethernet"), "master": bond["name"]}
            named[port]["mtu"] = bond["mtu"]
    for vlan in [each for each in named.values() if each["type"] == "vlan"]:
        _join(vlan, named, f"{what}.{vlan['name']}")
    owners: dict[str, str] = {}
    for name, each in named.items():
        for address in (text.split("/")[0] for text in each["addresses"]):
            if address in owners:
                raise InputError(
                    f"{what} gives {address} to {owners[address]} and {name}. Keep one."
                )
            owners[address] = name
    return sorted(named.values(), key=order)


def order(interface: Interface) -> tuple[int, str]:
    return list(TYPES).index(interface["type"]), interface["name"]


def _join(vlan: Interface, named: Mapping[str, Interface], what: str) -> None:
    parent = named.get(vlan["parent"])
    if not parent or parent["master"] or parent["type"] not in ("ethernet", "bond"):
        raise InputError(
            f"{what} is a VLAN on {vlan['parent']}. List that too, as an Ethernet interface or a "
            "bond, with any addresses that it has."
        )
    if vlan["id"] in parent.setdefault("vlans", {}).values():
        raise InputError(f"{what} is a second VLAN {vlan['id']} on {parent['name']}. Keep one.")
    parent["vlans"][vlan["name"]] = vlan["id"]
    vlan["mtu"] = vlan["mtu"] or parent["mtu"]
    if (vlan["mtu"] or 0) > (parent["mtu"] or 1500):
        raise InputError(
            f"{what}.mtu is {vlan['mtu']}, more than that of {parent['name']}. Set the parent's "
            f"mtu to {vlan['mtu']} or more."
        )
