"""The role `exporters`: its variables, and its part of a survey."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .. import subnets
from ..distribution import Distribution
from ..errors import MotleyError
from ..host_role import Groups, HostRole, Need
from ..network import live
from ..part import Data
from ..rehearsal import rehearse, warnings_of
from . import install, ports
from . import options as variables
from .apply import apply


class Exporters(HostRole):
    key = "exporters"
    options = variables.OPTIONS
    borrows = variables.BORROWED
    locates = ("monitoring",)
    locates_unasked = True

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        return variables.parse(options, host, groups)

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        result: dict[str, Any] = {}

        def work() -> Data:
            result.update(apply(wanted, hardware, None, {}, True))
            # The survey is logged, and so is not told the password. Only the module can judge it.
            return {**result, "changed": result["changed"] or bool(wanted and wanted["password"])}

        found = {**rehearse(work), "serves": result.get("serves", {})}
        if wanted and wanted["filter"] and not found["problem"]:
            found["allowed"] = ports.sources(wanted)
            found["scraped_at"] = ports.resolved(wanted["address"])
            if wanted["host"] in wanted["monitors"]:
                with suppress(MotleyError, OSError, ValueError):
                    links = live.links().values()
                    found["addresses"] = [text for link in links for text in live.addresses(link)]
        return found

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        return install.needs(wanted, hardware, system)

    def check(self, survey: Data) -> None:
        if problem := survey[self.key].get("problem"):
            raise MotleyError(problem)

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        monitors = {
            name: surveys[name][self.key].get("addresses", [])
            for name in groups.get("monitoring", [])
            if name in surveys
        }
        said = {
            host: {self.key: {"warnings": [*found["warnings"], *_shut_out(found, monitors)]}}
            for host, found in ((host, survey[self.key]) for host, survey in surveys.items())
        }
        return warnings_of(said, self.key)


def _shut_out(found: Data, monitors: Mapping[str, list[str]]) -> list[str]:
    """Warn of a monitoring host that would come from another address than the inventory's."""
    warnings = []
    for name, own in monitors.items():
        for address in found.get("scraped_at", []):
            near = [str(ipaddress.ip_interface(t).ip) for t in own if subnets.within(address, [t])]
            if near and address not in near and not subnets.within(near[0], found["allowed"]):
                warnings.append(
                    f"{name} would scrape from {near[0]}, which is not the address that the "
                    "inventory has for it, and be shut out. Add that to exporters_allow."
                )
    return warnings


ROLE = Exporters()
