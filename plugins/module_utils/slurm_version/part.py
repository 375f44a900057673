"""The section `slurm` of a release."""

from __future__ import annotations

from typing import Any

from .. import storage
from ..command import which
from ..part import Data, Part
from ..slurm import daemon
from ..values import parse_mapping
from . import packages, versions

# Left on a controller or a database host from the moment that it is stopped until it runs again.
MOVE = "slurm-move"
_PROGRAMS = ("slurmctld", "slurmdbd", "slurmd", "scontrol")


class SlurmVersion(Part):
    key = "slurm"

    def parse(self, value: object, what: str) -> dict[str, Any]:
        given = parse_mapping(value, what, ("version",))
        if value is None or given.get("version", "") is None:
            return {"version": None}
        return {key: versions.parse(text, f"{what}.{key}") for key, text in given.items()}

    def applies(self, hardware: Data, options: Data) -> bool:
        return not options.get("worker")

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        found = packages.look(installed)
        program = None if found["packaged"] else next(filter(which, _PROGRAMS), None)
        if program:  # Built from source, so there is nothing to hold.
            found.update(installed=daemon.version(program), held=True)
        return {**found, "moving": storage.load_state(MOVE).get("to")}

    def lacks(self, wanted: Data, options: Data, survey: Data) -> list[str]:
        version = wanted["version"]
        return packages.lacks(version, fetch=not self.departures(wanted, survey))

    def departures(self, wanted: Data, survey: Data) -> list[str]:
        """A node that is also a controller or a database host moves with those, and never back."""
        found, version = survey[self.key], wanted.get("version")
        if not version or found.get("central"):
            return []
        if not versions.fits(version, found["installed"]):
            return [f"Slurm is {found['installed'] or 'not installed'}, not {version}"]
        return [] if found["whole"] else ["the install of Slurm was interrupted"]


PART = SlurmVersion()
