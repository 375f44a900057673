"""containerd's share of a node's stack. It follows the inventory, so its section is empty."""

from __future__ import annotations

from typing import Any

from ..distribution import Distribution
from ..errors import InputError
from ..part import Data, Part
from ..values import parse_mapping
from . import units
from .daemon import UNIT
from .options import NAMES, parse


class ContainerRuntime(Part):
    key = "container_runtime"
    options = NAMES

    def parse(self, value: object, what: str) -> dict[str, Any]:
        if parse_mapping(value, what):
            raise InputError(
                f"{what} takes no keys. Pin containerd under 'packages', and set the rest with "
                "the variables container_runtime_*."
            )
        return {}

    def applies(self, hardware: Data, options: Data) -> bool:
        try:
            return bool(options.get("worker")) and parse({"manage": options.get("manage")}).manage
        except InputError:
            return True

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        here = units.exists(UNIT)
        return {"installed": here, "running": here and any(units.processes("containerd"))}

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        source, system = parse(options).source, Distribution(**survey["distribution"])
        if survey[self.key]["installed"]:
            return
        if survey["kubelet"]["joined"]:
            raise InputError(
                "The kubelet has joined with another runtime than containerd.service. Set "
                "container_runtime_manage: false."
            )
        system.require("containerd")
        if system.name == "rhel" and source == "distribution":
            raise InputError(
                f"container_runtime_source is distribution, but {system} has no containerd of its "
                "own. Remove it, and Motley uses Docker's repository."
            )


PART = ContainerRuntime()
