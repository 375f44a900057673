"""Decide, without asking the node again, what one version of the driver means for it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..distribution import Distribution
from ..errors import InputError
from . import packaging, support
from .options import Options
from .state import FABRIC_MANAGER

Data = Mapping[str, Any]
DCGM = "nvidia-dcgm"


class Node(NamedTuple):
    system: Distribution
    hardware: Data
    now: Data  # What state.look found.
    kernel: str | None = None  # The one to build for, if not the running one.

    @property
    def cards(self) -> list[dict[str, Any]]:
        return support.cards(self.hardware)

    @property
    def has_nvlink5(self) -> bool:
        switches = self.hardware.get("nvswitches") or []
        return any(not (switch["pci_id"] or "").startswith("10de:") for switch in switches)


class Plan(NamedTuple):
    version: str
    flavour: str
    driver: list[str]  # Held at the version, as `fabric_manager` is.
    fabric_manager: list[str]
    companions: list[str]  # Of the driver's branch, but with versions of their own.
    tools: dict[str, str | None]
    obsolete: list[str]
    streams: list[str]
    daemons: list[str]  # In the order in which they start.

    @property
    def pinned(self) -> dict[str, str]:
        return dict.fromkeys([*self.driver, *self.fabric_manager], self.version)

    @property
    def is_built_here(self) -> bool:
        built = (name for name in self.driver if "no-dkms" not in name)
        return any("dkms" in name or "headless" in name for name in built)


def source(options: Options, node: Node) -> str:
    return options.source or packaging.default_source(node.system)


def needs_repository(options: Options, node: Node) -> bool:
    nvlsm = options.fabric_manager and node.has_nvlink5
    driver = options.source == "nvidia" or (node.system.name == "rhel" and not options.packages)
    return node.system.is_supported and bool(driver or nvlsm or options.tools)


def check(options: Options, node: Node) -> None:
    """Refuse what no version would mend."""
    support.check_mix(node.cards)
    if not (options.packages or node.now["installed"] or node.now["loaded"]):
        node.system.require("NVIDIA's driver (nvidia_packages)")
    if node.system.name == "rhel" and options.source == "distribution":
        raise InputError(
            f"nvidia_source is distribution, but {node.system} has no NVIDIA driver of its own. "
            "Remove it, and Motley uses NVIDIA's repository."
        )
    if options.source == "nvidia":
        node.system.require("NVIDIA's repository")


def make(version: str, options: Options, node: Node) -> Plan:
    # What is seen to work outranks the table.
    proven = node.now["loaded"] == version
    support.check_version([c for c in node.cards if not (proven and c["device"])], version)
    branch = support.branch(version)
    flavour = support.flavour(node.cards, version, options.modules, _present_flavour(node))
    row = packaging.find(node.system, source(options, node), branch)
    driver = _at(branch, options.packages or _driver(options, node, row, flavour))
    have = node.now.get("fabric_packages") or {}
    # One that runs and comes from no package is the site's own.
    fabric = options.fabric_manager and bool(have or not node.now.get("fabric_running"))
    matching = [name for name, each in have.items() if each == version]
    fabric_manager = (matching or _at(branch, [row.fabric_manager])) if fabric else []
    tools: dict[str, str | None] = {}
    if fabric and node.has_nvlink5:
        tools.update(dict.fromkeys(packaging.NVLINK5))
    for key, wanted in options.tools.items():
        names = packaging.dcgm(branch) if key == "dcgm" else packaging.CONTAINER_TOOLKIT
        tools.update(dict.fromkeys(names, wanted))
    daemons = {
        packaging.PERSISTENCED: options.persistence,
        FABRIC_MANAGER: options.fabric_manager,
        DCGM: "dcgm" in options.tools,
    }
    rpm = node.system.name == "rhel" and not options.packages
    return Plan(
        version=version,
        flavour=flavour,
        driver=driver,
        fabric_manager=fabric_manager,
        companions=[packaging.PERSISTENCED] if options.persistence and row.persistenced else [],
        tools=tools,
        obsolete=[
            *(name for name in _module_packages(node) if name not in driver),
            *(name for name in have if fabric and name not in fabric_manager),
        ],
        streams=[packaging.stream(branch, flavour)] if rpm else [],
        daemons=[unit for unit, wanted in daemons.items() if wanted],
    )


def _at(branch: int, names: list[str]) -> list[str]:
    return [name.replace("{branch}", str(branch)) for name in names]


def _templates(node: Node) -> list[str]:
    """Return the installed main packages, with {branch} for the one in their names."""
    packages = (node.now.get("packages") or {}).items()
    return list({re.sub(rf"-{v[:3]}(?=-|$)", "-{branch}", name): 0 for name, v in packages})


def _module_packages(node: Node) -> list[str]:
    known = {row.modules(kind) for row in packaging.rows(node.system) for kind in support.FLAVOURS}
    packages = (node.now.get("packages") or {}).items()
    return [name for name, v in packages if name in _at(support.branch(v), list(known))]


def _installed_flavour(node: Node) -> str | None:
    names = [name for name in _templates(node) if re.search("dkms|headless", name)]
    if not names:
        return None
    return support.OPEN if any("-open" in name for name in names) else support.PROPRIETARY


def _present_flavour(node: Node) -> str | None:
    return node.now.get("modules") or _installed_flavour(node)


def _driver(options: Options, node: Node, row: packaging.Packaging, flavour: str) -> list[str]:
    usual = [row.modules(flavour), *row.programs]
    have = _templates(node)
    if options.source or set(have) <= set(usual) or set(usual[:2]) <= set(have):
        return usual
    # Stay with the packaging that the host has, which may be another repository's.
    return have if _installed_flavour(node) in (None, flavour) else usual
