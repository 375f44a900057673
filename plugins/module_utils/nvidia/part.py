"""NVIDIA's share of a node's stack."""

from __future__ import annotations

from typing import Any

from ..distribution import Distribution
from ..errors import MotleyError
from ..packages import frozen, manager
from ..packages.converge import not_offered
from ..packages.versions import matches
from ..part import Data, Part
from . import driver, fabric, offers, plan, state, support
from .options import NAMES, parse, parse_section


def _node(survey: Data) -> plan.Node:
    return plan.Node(Distribution(**survey["distribution"]), survey["hardware"], survey["nvidia"])


class Nvidia(Part):
    key = "nvidia"
    options = NAMES

    def parse(self, value: object, what: str) -> dict[str, Any]:
        return parse_section(value, what)

    def applies(self, hardware: Data, options: Data) -> bool:
        # The GPU Operator runs its driver in a container, and a second one would fight it.
        return bool(support.cards(hardware)) and "driver" not in options.get("foreign", ())

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        return state.look(hardware, installed)

    def fit(self, wanted: Data, survey: Data) -> dict[str, Any]:
        now = survey["nvidia"]
        return {**wanted, "driver": wanted.get("driver") or now["loaded"] or now["installed"]}

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        node = _node(survey)
        if node.cards:
            if survey.get("image", {}).get("running") and not self.fit(wanted, survey)["driver"]:
                raise MotleyError(frozen.refusal(["NVIDIA's driver"]))
            parsed = parse(wanted, options, node.hardware)
            plan.check(parsed, node)
            if parsed.version:
                plan.make(parsed.version, parsed, node)

    def lacks(self, wanted: Data, options: Data, survey: Data) -> list[str]:
        node = _node(survey)
        try:
            parsed = parse(wanted, options, node.hardware)
            if not (node.cards and parsed.version):
                return []
            if driver.is_foreign(node):
                moves = parsed.version != node.now["loaded"]
                return [driver.foreign_refusal(node, parsed.version)] if moves else []
            made = plan.make(parsed.version, parsed, node)
            check_mode = bool(options.get("check_mode"))
            offers.add_sources(parsed, node, options.get("site") or {}, check_mode)
        except MotleyError as error:
            return [str(error).rstrip(".")]
        # What is installed counts too: it could not be fetched again for a rollback.
        return offers.obstacles(made, node, manager.installed()) or not_offered(made.pinned)

    def departures(self, wanted: Data, survey: Data) -> list[str]:
        version, modules, now = wanted.get("driver"), wanted.get("modules"), survey["nvidia"]
        why = f" ({now['reboot']})" if now.get("reboot") else ""
        if version and now["loaded"] != version:
            return [f"the loaded driver is {now['loaded'] or 'none'}, not {version}{why}"]
        if version and now["installed"] not in (None, version):
            return [f"the installed driver is {now['installed']}, not {version}"]
        if modules and now.get("modules") not in (None, modules):
            return [f"the loaded modules are the {now['modules']} ones, not the {modules}{why}"]
        return fabric.faults(survey["hardware"], now) + [
            f"{name} is {now.get('tools', {}).get(name) or 'not installed'}, not {wanted[key]}"
            for key, name in state.TOOL_PACKAGES.items()
            if wanted.get(key) and not matches(wanted[key], now.get("tools", {}).get(name))
        ]


PART = Nvidia()
