"""ifupdown. Bonds and VLANs are made with ip, so that they need no more packages."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import storage
from ..errors import MotleyError
from ..files import Entry
from ..subnets import version
from .backend import MARK, MONITOR_MS, Backend, Commands
from .live import VIRTUAL, route_command
from .spec import Interface, order

MAIN = Path("/etc/network/interfaces")


def _path(interface: Interface) -> str:
    # `source-directory` skips a name with a dot. They are brought up in the order of their names.
    rank, name = order(interface)
    return f"{MAIN}.d/motley-{rank}-{name.replace('.', '_')}"


def _patterns(path: Path) -> list[str]:
    found = re.findall(r"^\s*source(-directory)?\s+(\S+)", storage.read(path) or "", re.M)
    return [str(path.parent / name / ("*" if directory else "")) for directory, name in found]


def _stanzas(path: Path, depth: int = 0) -> Iterator[tuple[str, Path]]:
    text = storage.read(path) or ""
    if not text.startswith(MARK):
        yield from ((name, path) for name in re.findall(r"^\s*iface\s+(\S+)", text, re.M))
    for pattern in _patterns(path) if depth < 10 else []:
        for other in map(Path, sorted(glob.glob(pattern))):
            yield from _stanzas(other, depth + 1) if other.is_file() else ()


def _making(each: Interface) -> list[str]:
    name = each["name"]
    add = f"ip link show dev {name} >/dev/null 2>&1 || ip link add name {name}"
    if each["type"] == "vlan":
        return [f"{add} link {each['parent']} type vlan id {each['id']}"]
    if each["type"] == "infiniband":
        mode = f"/sys/class/net/{name}/mode"
        return [f"grep -qx {each['mode']} {mode} || echo {each['mode']} >{mode}"]
    if each["type"] != "bond":
        return []
    lacp = " lacp_rate {lacp_rate} xmit_hash_policy {hash_policy}" if "lacp_rate" in each else ""
    return [
        f"{add} type bond mode {each['mode']} miimon {MONITOR_MS}{lacp.format(**each)}",
        *(
            f"ip link show dev {port} | grep -qF ' master {name} ' || "
            f"{{ ip link set dev {port} down && ip link set dev {port} master {name}; }}"
            for port in each["ports"]
        ),
    ]


class Ifupdown(Backend):
    def render(self, interface: Interface) -> dict[str, str]:
        each, name = interface, interface["name"]
        mtu = [f"ip link set dev {name} mtu {each['mtu']}"] if each["mtu"] else []
        stanzas = [[f"iface {name} inet dhcp"]] if each["dhcp"] else []
        for text in each["addresses"]:
            family = "inet" if version(text) == 4 else "inet6"
            # ifup would wait for duplicate detection, and fail on a link without a carrier.
            more = ["dad-attempts 0"] * (family == "inet6")
            stanzas.append([f"iface {name} {family} static", f"address {text}", *more])
        stanzas = stanzas or [[f"iface {name} inet manual"]]
        stanzas[0] += [f"pre-up {command}" for command in [*_making(each), *mtu]]
        stanzas[0] += [f"dns-nameservers {' '.join(each['dns'])}"] if each["dns"] else []
        stanzas[-1] += [
            f"up {' '.join(route_command('replace', name, **r))}" for r in each["routes"]
        ]
        body = "".join("\n    ".join(lines) + "\n" for lines in stanzas)
        return {_path(each): f"{MARK}auto {name}\n{body}"}

    def prepare(self, interfaces: Sequence[Interface]) -> list[Entry]:
        names = {each["name"] for each in interfaces}
        for name, path in _stanzas(MAIN):
            if name in names:
                raise MotleyError(
                    f"{path} configures {name} too, and ifupdown would apply both. Remove that "
                    "stanza, without running ifdown, and run again."
                )
        patterns = _patterns(MAIN)
        if all(any(fnmatch.fnmatch(_path(each), p) for p in patterns) for each in interfaces):
            return []
        text = f"{storage.read(MAIN) or ''}\nsource {MAIN}.d/motley-*\n"
        return [Entry(str(MAIN), content=text.encode("utf-8", "surrogateescape"), backup=True)]

    def stop(self, interfaces: Sequence[Interface]) -> Commands:
        return [["ifdown", "--force", each["name"]] for each in reversed(interfaces)]

    def start(self, interfaces: Sequence[Interface], released: Sequence[str]) -> Commands:
        commands: Commands = []
        for each in interfaces:
            # An address that no file holds any more would keep SSH alive until the next boot.
            flush = f"ip address flush dev {each['name']} scope global"
            commands.append(
                ["sh", "-c", f"{flush} || true"] if each["type"] in VIRTUAL else flush.split()
            )
            commands.append(["ifup", "--force", each["name"]])
        return commands
