"""systemd-networkd, on its own and under netplan."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from .backend import MARK, MONITOR_MS, Backend, Commands, ini
from .live import VIRTUAL
from .spec import Interface, order


class Networkd(Backend):
    def render(self, interface: Interface) -> dict[str, str]:
        each, kind = interface, interface["type"]
        # The first file that matches an interface is the only one that counts.
        stem = f"/etc/systemd/network/05-motley-{each['name']}"
        used = each["addresses"] or each["dhcp"]
        network = [
            ("Bond", each["master"]),
            *(("VLAN", name) for name in sorted(each.get("vlans", {}))),
            ("DHCP", "ipv4" if each["dhcp"] else "no"),
            ("IPv6AcceptRA", None if each["dhcp"] else "no"),
            ("ConfigureWithoutCarrier", "yes"),
            *(("Address", text) for text in each["addresses"]),
            *(("DNS", text) for text in each["dns"]),
        ]
        routes = [
            ("Route", [("Destination", r["to"]), ("Gateway", r["via"]), ("Metric", r["metric"])])
            for r in each["routes"]
        ]
        found = {
            f"{stem}.network": ini(
                ("Match", [("Name", each["name"])]),
                (
                    "Link",
                    [("MTUBytes", each["mtu"]), ("RequiredForOnline", None if used else "no")],
                ),
                ("Network", network),
                ("IPoIB", [("Mode", each["mode"] if kind == "infiniband" else None)]),
                *routes,
            )
        }
        if kind in VIRTUAL:
            bond = [
                ("Mode", each.get("mode")),
                ("MIIMonitorSec", f"{MONITOR_MS}ms"),
                ("LACPTransmitRate", each.get("lacp_rate")),
                ("TransmitHashPolicy", each.get("hash_policy")),
            ]
            found[f"{stem}.netdev"] = ini(
                ("NetDev", [("Name", each["name"]), ("Kind", kind), ("MTUBytes", each["mtu"])]),
                ("Bond", bond) if kind == "bond" else ("VLAN", [("Id", each["id"])]),
            )
        return found

    def start(self, interfaces: Sequence[Interface], released: Sequence[str]) -> Commands:
        # A reload takes up the interfaces whose files changed, but not those that only drifted.
        # One that it has yet to make cannot be named, and needs no more.
        again = 'networkctl reconfigure "$0" || true'
        names = [*(each["name"] for each in interfaces), *released]
        return [["networkctl", "reload"], *(["sh", "-c", again, name] for name in names)]


class Netplan(Networkd):
    mode = "0600"
    at_boot = (("netplan", "generate"),)

    def render(self, interface: Interface) -> dict[str, str]:
        each, kind = interface, interface["type"]
        keys = {
            "mtu": each["mtu"],
            "dhcp4": each["dhcp"],
            "accept-ra": None if each["dhcp"] else False,
            "ignore-carrier": True,
            "optional": None if each["addresses"] or each["dhcp"] else True,
            "addresses": each["addresses"] or None,
            "nameservers": {"addresses": each["dns"]} if each["dns"] else None,
            "routes": [_set({**r, "scope": None if r["via"] else "link"}) for r in each["routes"]]
            or None,
            "infiniband-mode": each["mode"] if kind == "infiniband" else None,
            "interfaces": each.get("ports"),
            "link": each.get("parent"),
            "id": each.get("id"),
        }
        if kind == "bond":
            parameters = {
                "mode": each["mode"],
                "mii-monitor-interval": MONITOR_MS,
                "lacp-rate": each.get("lacp_rate"),
                "transmit-hash-policy": each.get("hash_policy"),
            }
            keys["parameters"] = _set(parameters)
        section = f"{kind}s" if kind in VIRTUAL else "ethernets"
        document = {"network": {"version": 2, section: {each["name"]: _set(keys)}}}
        # JSON is YAML. A file can refer only to interfaces of the files before it.
        path = "/etc/netplan/90-motley-{}-{}.yaml".format(*order(each))
        return {path: f"{MARK}{json.dumps(document, indent=2)}\n"}

    def start(self, interfaces: Sequence[Interface], released: Sequence[str]) -> Commands:
        # `netplan apply` would restart every interface.
        return [["netplan", "generate"], *super().start(interfaces, released)]


def _set(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
