"""InfiniBand and RoCE, as a host role."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .. import storage
from ..distribution import Distribution
from ..errors import InputError, MotleyError
from ..host_role import Groups, HostRole, Need
from ..network import plan as network
from ..network.role import ROLE as NETWORK
from ..network.role import parse_manner
from ..part import Data
from . import findings, plan, ports
from .options import NAMES, parse


class Rdma(HostRole):
    key = "rdma"
    options = NAMES
    borrows = ("network_backend",)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        wanted = parse(options)
        if wanted and wanted["interfaces"]:
            wanted["backend"] = parse_manner({"backend": options.get("network_backend")})["backend"]
        return wanted

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        found = {"applies": False, "changes": False, "ipoib": False, "proves": False}
        if wanted is None:
            return found
        try:
            used = bool(plan.adapters(hardware) or wanted["soft_roce"])
            named = wanted["subnet_manager"] or bool(wanted["interfaces"])
            if not (used or named or storage.load_state("rdma")):
                return found
            ipoib = network.look("rdma", wanted["interfaces"], wanted.get("backend"))
            # Without the module there are no interfaces to judge yet.
            if "refusal" in ipoib and os.path.isdir("/sys/module/ib_ipoib"):
                raise MotleyError(ipoib["refusal"])
            found["ipoib"], found["ipoib_unseen"] = ipoib["applies"], "refusal" in ipoib
            found["changes"] = plan.make(wanted, hardware).has_work or found["ipoib"]
            found["applies"] = found["changes"] or named
            found["proves"] = used and wanted["asked"]
            status = plan.status(hardware)
            waits = any(map(ports.awaits_manager, ports.watched(status["ports"], wanted)))
            return {**found, **status, "waits": waits, "vendor": plan.vendor_stack()}
        except (MotleyError, OSError) as error:
            return {**found, "applies": wanted["asked"], "problem": str(error)}

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        used = plan.adapters(hardware) or wanted["soft_roce"]
        return plan.needs(wanted, system.name == "rhel") if used else []

    def check(self, survey: Data) -> None:
        found = survey["rdma"]
        wanted = found["wanted"]
        if "problem" in found:
            raise MotleyError(found["problem"])
        own = ports.watched(found["ports"], wanted)
        for name, on in (("subnet_manager", "subnet_manager"), ("ipoib", "interfaces")):
            if wanted[on] and not any(port["link"] == ports.INFINIBAND for port in own):
                raise MotleyError(
                    f"rdma_{name} is set, and this host shows no InfiniBand port outside "
                    "rdma_ignored_ports. Set it only on hosts whose driver shows one."
                )
        if wanted["subnet_manager"] and found["vendor"]:
            raise MotleyError(
                f"rdma_subnet_manager is set, and this host has a vendor's {found['vendor']}, "
                "which brings its own subnet manager. Enable that one, and unset the variable."
            )

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        """Warn for hosts where nothing was asked. The others are judged once they are set up."""
        sections = {host: survey["rdma"] for host, survey in surveys.items()}
        try:
            NETWORK.compare({host: {"network": found} for host, found in sections.items()}, groups)
        except InputError as error:
            raise InputError(str(error).replace("network_interfaces", "rdma_ipoib")) from None
        seen = {host: found for host, found in sections.items() if "ports" in found}
        said = [(host, found["problem"]) for host, found in sections.items() if "problem" in found]
        said += [(host, text) for host, found in seen.items() for text in findings.faults(found)]
        hosts: dict[str, list[str]] = {}
        for host, text in said + findings.slower_than_peers(seen):
            if not sections[host]["proves"]:
                hosts.setdefault(text, []).append(host)
        return [f"{', '.join(names)}: {text}" for text, names in hosts.items()]


ROLE = Rdma()
