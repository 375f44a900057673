"""A host's RDMA ports, as sysfs shows them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..hardware.tree import Tree
from ..part import Data

CLASS = "sys/class/infiniband"
INFINIBAND, ETHERNET = "infiniband", "ethernet"
_MAPPED_IPV4 = "0000:0000:0000:0000:0000:ffff:"


def read(tree: Tree, nvswitches: Sequence[Data] = ()) -> list[dict[str, Any]]:
    """List the ports, but for those of virtual functions and of the NVSwitches' own bridge."""
    bridges = {switch["address"].rpartition(".")[0] for switch in nvswitches}
    ports = []
    for device in tree.names(CLASS):
        path = f"{CLASS}/{device}"
        slot = (tree.link_name(f"{path}/device") or "").rpartition(".")[0]
        if slot not in bridges and not tree.exists(f"{path}/device/physfn"):
            found = (_port(tree, device, n) for n in tree.numbered(f"{path}/ports"))
            ports += [port for port in found if port["state"]]
    return ports


def _port(tree: Tree, device: str, number: int) -> dict[str, Any]:
    def text(name: str) -> str:
        return tree.text(f"{CLASS}/{device}/{name}", quiet=True) or ""

    own = f"ports/{number}"
    link = text(f"{own}/link_layer").lower()
    rate = re.match(r"[0-9]{1,6}(\.[0-9])?(?= Gb/sec)", text(f"{own}/rate"))
    guid = text(f"{own}/gids/0").replace(":", "")[16:]
    return {
        "name": f"{device}/{number}",
        "device": device,
        "number": number,
        "link": link,
        "state": text(f"{own}/state").rpartition(" ")[2],
        "physical": text(f"{own}/phys_state").partition(" ")[2],
        "rate": float(rate[0]) if rate else None,
        "board": text("board_id"),
        "guid": f"0x{guid}" if guid.strip("0") else None,
        "soft_on": text("parent") or None,  # The interface under a Soft-RoCE device.
        "gid": _roce_v2_gid(tree, f"{CLASS}/{device}/{own}") if link == ETHERNET else None,
    }


def _roce_v2_gid(tree: Tree, port: str) -> int | None:
    """Return the index of a routable address, IPv4 if there is one."""
    found = []
    for index in tree.numbered(f"{port}/gids"):
        # The read fails for an empty entry.
        if tree.text(f"{port}/gid_attrs/types/{index}", quiet=True) == "RoCE v2":
            gid = tree.text(f"{port}/gids/{index}", quiet=True) or ""
            if gid.startswith(_MAPPED_IPV4):
                return index
            if gid.strip("0:") and not gid.startswith("fe80"):
                found.append(index)
    return min(found, default=None)


def names(port: Data) -> list[str]:
    """Return what the inventory may call a port, the most exact first."""
    return [port["name"], port["device"], port["link"]]


def watched(ports: Sequence[Data], wanted: Data) -> list[Data]:
    return [port for port in ports if not set(names(port)) & set(wanted["ignored_ports"])]


def awaits_manager(port: Data) -> bool:
    """An InfiniBand link trains by itself, and then stays so until a subnet manager finds it."""
    return port["link"] == INFINIBAND and port["state"] in ("INIT", "ARMED")
