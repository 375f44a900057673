"""What the kernel has now, and how that differs from what is wanted."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..command import run
from .spec import Interface

# An entry of `ip -details -json address`, with the interface's `routes`.
Link = Mapping[str, Any]
Links = Mapping[str, Link]

VIRTUAL = ("bond", "vlan")
_KERNEL_NAMES = {"lacp_rate": "ad_lacp_rate", "hash_policy": "xmit_hash_policy"}


def _ip(*words: str) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = json.loads(run(["ip", "-json", *words]) or "[]")
    return found


def links() -> Links:
    found = {link["ifname"]: {**link, "routes": []} for link in _ip("-details", "address")}
    for version, everywhere in (("-4", "0.0.0.0/0"), ("-6", "::/0")):
        for route in _ip(version, "route"):
            if route.get("dev") in found:
                to = everywhere if route["dst"] == "default" else route["dst"]
                found[route["dev"]]["routes"].append({**route, "to": str(ipaddress.ip_network(to))})
    return found


def details(link: Link, key: str = "info_data") -> Mapping[str, Any]:
    found: Mapping[str, Any] = link.get("linkinfo", {}).get(key, {})
    return found


def kind(link: Link) -> str | None:
    found: str | None = link.get("linkinfo", {}).get("info_kind")
    return found


def addresses(link: Link, leased: bool | None = None) -> list[str]:
    """Return those that other hosts can use; with `leased`, only those with or without a lease."""
    return [
        str(ipaddress.ip_interface(f"{each['local']}/{each['prefixlen']}"))
        for each in link.get("addr_info", [])
        if each.get("scope") in ("global", "site") and leased in (None, "dynamic" in each)
    ]


def has_carrier(link: Link) -> bool:
    return "LOWER_UP" in link["flags"]


def built_otherwise(wanted: Interface, link: Link) -> bool:
    """Say whether a bond or a VLAN has to be made again."""
    if wanted["type"] not in VIRTUAL:
        return False
    keys = [key for key in ("mode", "id", *_KERNEL_NAMES) if key in wanted]
    return wanted.get("parent", link.get("link")) != link.get("link") or any(
        details(link).get(_KERNEL_NAMES.get(key, key)) != wanted[key] for key in keys
    )


def _has_route(link: Link, route: Mapping[str, Any]) -> bool:
    return any(
        (each["to"], each.get("gateway")) == (route["to"], route["via"])
        and route["metric"] in (None, each.get("metric"))
        for each in link["routes"]
    )


def faults(wanted: Interface, found: Links) -> list[str]:
    """Say how an interface falls short."""
    name = wanted["name"]
    if name not in found:
        return [f"{name} does not exist"]
    link, said = found[name], []
    if built_otherwise(wanted, link):
        said.append(f"is a {wanted['type']} with other settings")
    if wanted["type"] == "infiniband" and details(link).get("mode") not in (None, wanted["mode"]):
        said.append(f"is not in {wanted['mode']} mode")
    if "UP" not in link["flags"]:
        said.append("is switched off")
    if wanted["mtu"] not in (None, link["mtu"]):
        said.append(f"has MTU {link['mtu']} instead of {wanted['mtu']}")
    if link.get("master") != wanted["master"]:
        said.append(f"is a port of {link.get('master') or 'nothing'}")
    said += [f"lacks {text}" for text in wanted["addresses"] if text not in addresses(link)]
    said += [
        f"has {text} though it is a port" for text in addresses(link, False) if wanted["master"]
    ]
    said += [f"finds {each['local']} in use" for each in link["addr_info"] if "dadfailed" in each]
    if has_carrier(link):
        said += [
            f"lacks the route to {r['to']}" for r in wanted["routes"] if not _has_route(link, r)
        ]
        if wanted["dhcp"] and not any(":" not in text for text in addresses(link, True)):
            said.append("has no lease")
    return [f"{name} {text}" for text in said]


def route_command(verb: str, name: str, to: str, via: str | None, metric: int | None) -> list[str]:
    more = [*(["via", via] if via else []), *(["metric", str(metric)] if metric else [])]
    return ["ip", "route", verb, to, *more, "dev", name]


def as_it_is(link: Link) -> list[Sequence[str]]:
    """Return the commands that put an interface back, as its manager may not know how to."""
    name = link["ifname"]
    master = (
        [["ip", "link", "set", "dev", name, "master", link["master"]]] if "master" in link else []
    )
    return [
        *master,
        ["ip", "link", "set", "dev", name, "mtu", str(link["mtu"])],
        ["ip", "link", "set", "dev", name, "up" if "UP" in link["flags"] else "down"],
        *(["ip", "address", "add", text, "dev", name] for text in addresses(link, False)),
        *(
            route_command("add", name, route["to"], route.get("gateway"), route.get("metric"))
            # A gateway may be reachable only by one of the other routes.
            for route in sorted(link["routes"], key=lambda route: "gateway" in route)
            if route.get("protocol", "boot") in ("boot", "static")
        ),
    ]
