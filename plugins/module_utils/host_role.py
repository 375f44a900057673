"""A role that configures the host under the scheduler, such as its clock or its firewall.

Unlike a `Part`, it follows the inventory and not a release. A survey holds, under the role's key,
`wanted` (what `parse` returned), `applies`, and whatever `look` found.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .distribution import Distribution
from .packages.source import Repository
from .part import Data

Groups = Mapping[str, Sequence[str]]


class Need(NamedTuple):
    """A package that a role would install, and that a diskless node must have in its image."""

    names: Sequence[str]  # The first that is offered is taken.
    required: bool = True  # If not, the role does without where none is offered.
    programs: Sequence[str] = ()  # Or patterns of paths. One will do, wherever it comes from.
    units: Sequence[str] = ()  # Its own services, which stay off until the role starts them.
    files: Mapping[str, str] = {}  # What the role writes only along with installing it.
    repository: Repository | None = None


class HostRole:
    key = ""  # Names the role, its variables and its section of a survey.
    options: tuple[str, ...] = ()  # Its variables, without the prefix.
    borrows: tuple[str, ...] = ()  # Other roles' variables that it reads, by their whole names.
    # Once `enabled`, it gets the option `addresses`: the host's own, and those of these groups.
    locates: tuple[str, ...] = ()
    locates_unasked = False  # Also while `enabled` is not set.

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        """Read one host's variables; one that is absent has its default. None turns the role off.

        The result is logged, so it may say that a secret was given, but not hold one.
        """
        raise NotImplementedError

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        """On the node: say what is there, and in `applies` whether the role has work.

        This is quick, changes nothing and does not fail.
        """
        return {"applies": wanted is not None}

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        """Say which packages the role needs on such a host, without looking at the host."""
        return []

    def check(self, survey: Data) -> None:
        """Raise MotleyError for what cannot work on a host where the role applies."""

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        """Judge all the visited hosts together: raise MotleyError, or return warnings."""
        return []
