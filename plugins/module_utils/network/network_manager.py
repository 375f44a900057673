"""NetworkManager, through keyfiles."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from ..command import run
from ..subnets import version
from .backend import MONITOR_MS, Backend, Commands, ini
from .spec import Interface


def _uuid(interface: Interface) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{interface['name']}.motley"))


def _ip(each: Interface, family: int) -> list[tuple[str, object]]:
    addresses = [text for text in each["addresses"] if version(text) == family]
    dns = "".join(f"{text};" for text in each["dns"] if version(text) == family)
    routes = [
        # A metric is the third field, so a route without a gateway needs the empty address.
        ",".join(
            [
                r["to"],
                r["via"] or {4: "0.0.0.0", 6: "::"}[family],
                *filter(None, [str(r["metric"] or "")]),
            ]
        )
        for r in each["routes"]
        if version(r["to"]) == family
    ]
    unused = "disabled" if family == 4 else "link-local"
    return [
        ("method", "auto" if each["dhcp"] else "manual" if addresses else unused),
        *((f"address{number}", text) for number, text in enumerate(addresses, 1)),
        *((f"route{number}", text) for number, text in enumerate(routes, 1)),
        ("dns", dns or None),
    ]


class NetworkManager(Backend):
    mode = "0600"  # It ignores a file that others can read.

    def render(self, interface: Interface) -> dict[str, str]:
        each, kind = interface, interface["type"]
        connection = [
            ("id", f"motley-{each['name']}"),
            ("uuid", _uuid(each)),
            ("type", kind),
            ("interface-name", each["name"]),
            # Above the site's own profile for the interface, which stays.
            ("autoconnect-priority", 100),
            ("autoconnect-slaves", 1 if kind == "bond" else None),
            ("master", each["master"]),
            ("slave-type", each["master"] and "bond"),
        ]
        own = {
            "ethernet": [],
            "infiniband": [("transport-mode", each.get("mode")), ("mtu", each["mtu"])],
            "bond": [
                ("mode", each.get("mode")),
                ("miimon", MONITOR_MS),
                ("lacp_rate", each.get("lacp_rate")),
                ("xmit_hash_policy", each.get("hash_policy")),
            ],
            "vlan": [("parent", each.get("parent")), ("id", each.get("id"))],
        }
        text = ini(
            ("connection", connection),
            ("ethernet", [] if kind == "infiniband" else [("mtu", each["mtu"])]),
            (kind, own[kind]),
            *((f"ipv{family}", [] if each["master"] else _ip(each, family)) for family in (4, 6)),
        )
        return {f"/etc/NetworkManager/system-connections/motley-{each['name']}.nmconnection": text}

    def start(self, interfaces: Sequence[Interface], released: Sequence[str]) -> Commands:
        # A bond comes before its ports, and cannot get a lease until it has them: so no waiting.
        ordered = sorted(interfaces, key=lambda each: each["type"] != "bond")
        up = [["nmcli", "--wait", "0", "connection", "up", "uuid", _uuid(each)] for each in ordered]
        return [["nmcli", "connection", "reload"], *up]

    def resume(self, names: Sequence[str]) -> Commands:
        active = run(
            ["nmcli", "--terse", "--fields", "UUID,DEVICE", "connection", "show", "--active"]
        )
        rows = [line.split(":", 1) for line in active.splitlines()]
        return [
            ["nmcli", "--wait", "20", "connection", "up", "uuid", a] for a, b in rows if b in names
        ]
