"""The role's part in the survey and in the checks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..distribution import Distribution
from ..errors import MotleyError
from ..host_role import Groups, HostRole, Need
from ..lines import some
from ..part import Data
from . import host as this_host
from . import options as variables
from . import plan

_TAKE_OVER = "Repair it, or name timesync_servers to have Motley take over."


class Timesync(HostRole):
    key = "timesync"
    options = variables.OPTIONS
    borrows = ("__discovery_role",)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        return variables.parse(options, host, groups, options.get("__discovery_role") == self.key)

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        return {"applies": False} if wanted is None else this_host.look(wanted)

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        chrony = Need(["chrony"], wanted["asked"], ["chronyd"], ["chrony", "chronyd"])
        ptp = Need(["linuxptp"], True, ["ptp4l"], ["ptp4l", "phc2sys", "timemaster"])
        return [chrony, ptp] if wanted["ptp"] else [chrony]

    def check(self, survey: Data) -> None:
        found = survey[self.key]
        wanted = found["wanted"]
        if found["ptp_rivals"] and wanted["asked"]:
            raise MotleyError(
                f"{found['ptp_rivals'][0]} runs here, and would fight chrony for the clock. Stop "
                "and disable it, or set timesync_enabled to false."
            )
        # The role network, which comes first, may be about to make it.
        if found["ptp"] and not (found["ptp_found"] or survey.get("network", {}).get("applies")):
            raise MotleyError(
                f"timesync_ptp_interface is {found['ptp']!r}, and there is no such interface. "
                "Correct it, or set timesync_ptp to have one chosen."
            )
        if not (_has_source(found) or wanted["serve"]):
            raise MotleyError(
                "No connected NIC has a PTP clock, and there is no other source of time. Name "
                "timesync_servers, or timesync_ptp_interface for software timestamps."
            )
        if found["theirs"] and not found["theirs"]["problem"] and not _has_source(found):
            raise MotleyError(
                f"{found['theirs']['name']} keeps true time here, and would give way to a chrony "
                "with no source. Name its servers in timesync_servers."
            )

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        first = next(iter(groups.get("slurm_controller", [])), "")
        hosts: dict[str, list[str]] = {}
        for name, survey in surveys.items():
            if text := _warning(survey, first, surveys.get(first)):
                hosts.setdefault(text, []).append(name)
        return [f"{some(names)}: {text}" for text, names in hosts.items()]


def _has_source(found: Data) -> bool:
    return bool(found["ptp"] or any(found["wanted"][k] for k in ("servers", "pools", "follows")))


def _warning(survey: Data, first: str, reference: Data | None) -> str | None:
    found = survey["timesync"]
    wanted, theirs = found["wanted"], found.get("theirs")
    if wanted is None:
        return None
    if plan.is_stranded(survey, reference):
        return (
            f"nothing keeps the clock, and Motley serves no time on {first}. Name timesync_servers."
        )
    if not found["applies"]:
        if theirs and theirs["problem"] and found["can_set"]:
            return f"{theirs['name']} is left alone, but {theirs['problem']}. {_TAKE_OVER}"
        if found["can_set"] and not theirs:
            return "nothing keeps the clock, and the repositories lack chrony. Add one that has it."
        return None
    if theirs and not _has_source(found):
        return (
            f"{theirs['name']} gives way to a chrony that has no source but the host's own clock. "
            "Name timesync_servers to keep true time."
        )
    if wanted["ptp"] and not found["ptp"]:
        return "no connected NIC has a PTP clock, so PTP is not used."
    return None


ROLE = Timesync()
