"""The role `thermal`: its variables, and its part of a survey."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..distribution import Distribution
from ..errors import MotleyError
from ..host_role import Groups, HostRole, Need
from ..part import Data
from ..rehearsal import rehearse, warnings_of
from ..values import parse_flag
from .apply import converge
from .options import DEFAULTS, parse

_WORKING = ("slurm_compute", "kubernetes_worker")
_SERVING = ("slurm_controller", "slurm_database", "slurm_login", "kubernetes_control", "monitoring")


class Thermal(HostRole):
    key = "thermal"
    options = tuple(DEFAULTS)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        if not parse_flag(options.get("enabled", False), "thermal_enabled"):
            return None
        works, serves = (any(host in groups.get(g, ()) for g in x) for x in (_WORKING, _SERVING))
        return None if serves and not works else parse(options)

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        return rehearse(lambda: converge(wanted, True))

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        return [Need(["ipmitool"], False, ["ipmitool"], ["ipmievd"])] * ("bmc" in wanted["sources"])

    def check(self, survey: Data) -> None:
        if survey[self.key]["problem"]:
            raise MotleyError(survey[self.key]["problem"])

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        return warnings_of(surveys, self.key)


ROLE = Thermal()
