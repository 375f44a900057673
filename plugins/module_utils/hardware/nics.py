"""List network adapters by their PCI functions, which are there with or without a driver."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from . import ethtool
from .pci import Function, parse_address
from .tree import Tree, integer

_INFINIBAND_CLASSES = ("0207", "0c06")

# For captures that left out the `physfn` links.
_VF_ID = re.compile(
    "8086:(10ca|10ed|1515|1520|154c|1565|15a8|15c5|1889|37cd)"
    "|15b3:(1004|101[2468ace])"
    "|14e4:(16af|16c1|16dc|180[67])"
)


def read_nics(tree: Tree, functions: Sequence[Function]) -> list[dict[str, Any]]:
    adapters = [
        function
        for function in functions
        if function.pci_class.startswith("02") or function.pci_class in _INFINIBAND_CLASSES
    ]
    physical = {_card(f) for f in adapters if not _looks_virtual(f)} - {None}
    # A VF with no physical function beside it was given to this guest, and is its adapter.
    return [
        _entry(tree, f)
        for f in adapters
        if not f.virtual and not (_looks_virtual(f) and _card(f) in physical)
    ]


def _looks_virtual(function: Function) -> bool:
    return bool(_VF_ID.fullmatch(function.pci_id or "")) or (function.driver or "").endswith("vf")


def _card(function: Function) -> tuple[str, str | None] | None:
    """Identify a card by its vendor and the bridge above it."""
    bridge = parse_address(posixpath.basename(posixpath.dirname(function.path)))
    return (bridge, function.vendor_id) if bridge else None


def _entry(tree: Tree, function: Function) -> dict[str, Any]:
    interface = _interface(tree, function.path)
    rdma_devices = tree.names(f"{function.path}/infiniband")
    speed = None
    if interface:  # The read fails while the link is down.
        speed = tree.value(f"{interface}/speed", _speed, quiet=True)
    if rdma_devices and not speed:
        speed = _port_rate(tree, f"{function.path}/infiniband/{rdma_devices[0]}/ports/1")
    rdma = bool(rdma_devices) or function.pci_class in _INFINIBAND_CLASSES
    name = interface and posixpath.basename(interface)
    firmware = None
    if rdma_devices:
        firmware = tree.text(f"{function.path}/infiniband/{rdma_devices[0]}/fw_ver", quiet=True)
    if name and not firmware:
        firmware = ethtool.read_firmware(tree, name, function.address)
    return {
        "name": name,
        "address": function.address,
        "pci_id": function.pci_id,
        "driver": function.driver,
        "speed_mbps": speed,
        "rdma": rdma if rdma or interface else None,  # Only a driver can show RoCE.
        "numa_node": function.numa_node,
        "firmware": firmware,
        "mac": _mac(tree, interface) if interface else None,
    }


def _mac(tree: Tree, interface: str) -> str | None:
    """Return the address that the adapter was made with, and none that software gave it."""
    found = tree.text(f"{interface}/bonding_slave/perm_hwaddr", quiet=True)
    if not found and tree.text(f"{interface}/addr_assign_type", quiet=True) in (None, "0"):
        found = tree.text(f"{interface}/address", quiet=True)
    octets = (found or "").lower().split(":")
    # Of IPoIB's 20 bytes, only the port's GUID at the end is the adapter's own.
    return ":".join(octets[-8:]) if len(octets) in (6, 20) and set(octets) != {"00"} else None


def _interface(tree: Tree, path: str) -> str | None:
    """Return the folder of the function's first port."""
    parents = [path, *(f"{path}/virtio{n}" for n in tree.numbered(path, "virtio"))]
    interfaces = [f"{p}/net/{name}" for p in parents for name in tree.names(f"{p}/net")]

    def rank(interface: str) -> tuple[bool, str]:
        # In switchdev mode, each VF's representor ("pf0vf3") is listed here too.
        port_name = tree.text(f"{interface}/phys_port_name", quiet=True) or ""
        return "pf" in port_name, tree.text(f"{interface}/dev_port", quiet=True) or ""

    return min(interfaces, key=rank, default=None)


def _speed(text: str) -> int | None:
    # Unknown is -1, which older kernels print unsigned, in 16 bits or 32.
    speed = integer(text or "0")
    return speed if speed > 0 and speed not in (2**16 - 1, 2**32 - 1) else None


def _port_rate(tree: Tree, port: str) -> int | None:
    # A port that is down still has a rate, which means nothing.
    if "ACTIVE" not in (tree.text(f"{port}/state", quiet=True) or ""):
        return None
    rate = re.match(r"([0-9]{1,6}(?:\.[0-9])?) Gb/sec", tree.text(f"{port}/rate", quiet=True) or "")
    return (round(float(rate[1]) * 1000) or None) if rate else None
