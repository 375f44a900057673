"""What a host should have for RDMA, and how it differs from that."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import files, occupancy, services, storage
from ..command import attempt, which
from ..files import Entry
from ..hardware.tree import Tree
from ..host_role import Need
from ..packages import manager
from ..part import Data
from . import ports, roce

MARK = "# Written by Motley's role rdma.\n"
MODULES_FILE = "/etc/modules-load.d/motley-rdma.conf"
UNIT_FILE = f"/etc/systemd/system/{roce.UNIT}"
NAMING_RULE = "/etc/udev/rules.d/60-rdma-persistent-naming.rules"
_NAMING = "# Hides rdma-core's rule, which would rename mlx5_0.\n"
_RETRY_FILE = "/etc/systemd/system/opensm@.service.d/motley.conf"
_COMMON = ("rdma-core", "infiniband-diags", "perftest")
# By whether the host has dnf.
_PACKAGES = {
    False: (*_COMMON, "ibverbs-providers", "ibverbs-utils", "iproute2"),
    True: (*_COMMON, "libibverbs", "libibverbs-utils", "librdmacm", "iproute"),
}
_OPENSM_PORTS = {False: ("/etc/default/opensm", "PORTS"), True: ("/etc/sysconfig/opensm", "GUIDS")}


def vendor_stack() -> str | None:
    """Name a vendor's own RDMA stack, whose packages and modules replace the distribution's."""
    if which("ofed_info") or os.path.exists("/etc/infiniband/openib.conf"):
        return "OFED"
    return "EFA" if os.path.isdir("/opt/amazon/efa") else None


def adapters(hardware: Data) -> list[str]:
    nics = hardware.get("nics") or []
    bridges = {switch["address"].rpartition(".")[0] for switch in hardware.get("nvswitches") or []}
    return [
        nic["address"]
        for nic in nics
        if nic["rdma"]
        and nic["driver"] != "vfio-pci"
        and nic["address"].rpartition(".")[0] not in bridges
    ]


def needs(wanted: Data, rpm: bool) -> list[Need]:
    """A vendor's stack, which `ofed_info` shows, takes the place of them all."""
    names = (*_PACKAGES[rpm], *(["opensm"] if wanted["subnet_manager"] else []))
    rule = {"rdma-core": {NAMING_RULE: MARK + _NAMING}}
    return [Need([n], wanted["asked"], ["ofed_info"], ["opensm"], rule.get(n, {})) for n in names]


def read_ports(hardware: Data) -> list[dict[str, Any]]:
    return ports.read(Tree("/", live=True), hardware.get("nvswitches") or [])


def note(**changes: object) -> None:
    storage.save_state("rdma", {**storage.load_state("rdma"), **changes})


def status(hardware: Data) -> dict[str, Any]:
    return {
        "adapters": adapters(hardware),
        "ports": read_ports(hardware),
        "untested": bool(storage.load_state("rdma").get("untested")),
        "busy": occupancy.runs_job(),
    }


@dataclass(frozen=True)
class Plan:
    """Each field holds only what is not yet so."""

    packages: list[str]
    modules: list[str]
    entries: list[Entry]
    add: list[str]  # Interfaces that lack their Soft-RoCE device.
    delete: list[str]  # Motley's Soft-RoCE devices that are no longer wanted.
    v1: list[Data]
    enable: list[str]
    disable: list[str]
    start: bool  # The subnet manager.

    @property
    def steps(self) -> list[str]:
        """Describe what no diff of packages or files shows."""
        return [
            *(f"load {name}" for name in self.modules),
            *(f"add Soft-RoCE on {name}" for name in self.add),
            *(f"delete {name}" for name in self.delete),
            *(f"connect with {roce.V2} on {port['name']}" for port in self.v1),
            *(f"enable {unit}" for unit in self.enable),
            *(f"disable and stop {unit}" for unit in self.disable),
            *(["start opensm"] if self.start else []),
        ]

    @property
    def has_work(self) -> bool:
        return bool(self.packages or self.entries or self.steps)


def _is_ours(path: str) -> bool:
    return (storage.read(Path(path)) or "").startswith(MARK)


def _entries(path: str, text: str) -> list[Entry]:
    """Write a file, or with no text remove Motley's."""
    if text:
        return [Entry(path, content=(MARK + text).encode(), backup=not _is_ours(path))]
    return [Entry(path, state="absent")] if _is_ours(path) else []


def _is_enabled(unit: str) -> bool:
    return attempt(["systemctl", "is-enabled", unit]).code == 0


def managed_guids(found: Sequence[Data], wanted: Data) -> list[str]:
    own = ports.watched(found, wanted) if wanted["subnet_manager"] else []
    return [port["guid"] for port in own if port["link"] == ports.INFINIBAND and port["guid"]]


def manager_runs(guids: Sequence[str]) -> bool:
    # Debian's opensm.service only starts one unit for each port.
    units = ["opensm"] if manager.is_dnf() else [f"opensm@{guid}" for guid in guids]
    return all(map(services.is_active, units))


def _modules(wanted: Data, found: Sequence[Data], vendor: bool) -> list[str]:
    names = ["rdma_rxe"] if wanted["soft_roce"] else []
    if not vendor:
        names += ["ib_uverbs", "rdma_ucm"]
        names += ["ib_umad"] if any(port["link"] == ports.INFINIBAND for port in found) else []
    return names + (["ib_ipoib"] if wanted["interfaces"] else [])


def make(wanted: Data, hardware: Data) -> Plan:
    found, soft = read_ports(hardware), wanted["soft_roce"]
    used = bool(soft or adapters(hardware))
    vendor, rpm = bool(vendor_stack()), manager.is_dnf()
    packages, entries = [], []
    if used and not vendor and manager.is_here():
        installed = manager.installed()
        needed = (*_PACKAGES[rpm], *(["opensm"] if wanted["subnet_manager"] else []))
        packages = [name for name in needed if name not in installed or not installed[name].whole]
    if "rdma-core" in packages and not os.path.lexists(NAMING_RULE):
        entries += _entries(NAMING_RULE, _NAMING)
    # Unasked, rdma-core's own rules load the modules.
    modules = _modules(wanted, found, vendor) if used and wanted["asked"] else []
    entries += _entries(MODULES_FILE, "".join(f"{name}\n" for name in modules))
    entries += _entries(UNIT_FILE, roce.unit(soft) if soft else "")

    guids = managed_guids(found, wanted)
    path, key = _OPENSM_PORTS[rpm]
    if guids:
        entries += _entries(path, f'{key}="{" ".join(guids)}"\n')
    if not rpm:  # At boot, the unit can start before its port is there.
        entries += _entries(_RETRY_FILE, "[Service]\nRestart=always\nRestartSec=5\n" * bool(guids))
    noted = storage.load_state("rdma")
    units = {roce.UNIT: bool(soft), "opensm.service": wanted["subnet_manager"]}
    present = {port["soft_on"]: port["device"] for port in found if port["soft_on"]}
    return Plan(
        packages,
        [name for name in modules if not os.path.isdir(f"/sys/module/{name}")],
        [entry for entry in entries if files.sync([entry], check_mode=True)["changed"]],
        [name for name in soft if name not in present],
        [present[n] for n in noted.get("soft_roce", []) if n in present and n not in soft],
        roce.not_v2(ports.watched(found, wanted)) if wanted["asked"] else [],
        [unit for unit, on in units.items() if on and not _is_enabled(unit)],
        [unit for unit in noted.get("units", []) if not units[unit]],
        bool(guids) and (noted.get("guids") != guids or not manager_runs(guids)),
    )
