"""Sections of a survey for the role rdma, read from sysfs trees."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from ansible_collections.motley.cluster.plugins.module_utils.hardware.tree import Tree
from ansible_collections.motley.cluster.plugins.module_utils.rdma import options, ports

ACTIVE = {
    "state": "4: ACTIVE",
    "phys_state": "5: LinkUp",
    "rate": "200 Gb/sec (4X HDR)",
    "link_layer": "InfiniBand",
    "gids/0": "fe80:0000:0000:0000:0002:c903:0000:0001",
}


def write_ports(root: Path, devices: dict[str, dict[str, str]]) -> None:
    """Give each device one port, which is `ACTIVE` but for the files named."""
    for device, files in devices.items():
        for name, text in {**ACTIVE, **files}.items():
            path = root / ports.CLASS / device / "ports/1" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")


def read(devices: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as root:
        write_ports(Path(root), devices)
        return ports.read(Tree(root))


def section(found: list[dict[str, Any]], **variables: object) -> dict[str, Any]:
    wanted = options.parse({"enabled": True, **variables})
    more = {"adapters": [], "busy": False, "untested": True, "address": "192.0.2.1"}
    return {"wanted": wanted, "ports": found, **more}
