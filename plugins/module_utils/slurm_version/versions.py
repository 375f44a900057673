"""Slurm's versions, and which of them work together."""

from __future__ import annotations

import re

from ..errors import InputError
from ..packages.versions import without_epoch
from ..vendors import versions as announced

Major = tuple[int, int]
# From here on there is one each May and November.
_EARLY = ((17, 11), (18, 8), (19, 5), (20, 2), (20, 11), (21, 8), (22, 5), (23, 2), (23, 11))
_RELEASES = (*_EARLY, *((year, month) for year in range(24, 100) for month in (5, 11)))

fits = announced.fits


def major(version: str | None) -> Major | None:
    """Return the release that a version belongs to, or None if Slurm has no such release."""
    found = re.match(r"(\d\d)\.(\d\d)(?!\d)", without_epoch(version or ""))
    numbers = (int(found[1]), int(found[2])) if found else None
    return numbers if numbers in _RELEASES else None


def show(release: Major) -> str:
    return f"{release[0]}.{release[1]:02}"


def parse(value: object, what: str) -> str:
    version = announced.parse(value, what, "24.11.5")
    if major(version) is None:
        raise InputError(
            f"{what} is {value!r}, and Slurm has no such release. Write a year and a month, such "
            "as '24.11', or a whole version, such as '24.11.5'."
        )
    return version


def window(release: Major) -> tuple[Major, ...]:
    """Return the releases whose state this one reads and whose daemons it serves, oldest first."""
    at = _RELEASES.index(release)
    return _RELEASES[max(0, at - (3 if release >= (24, 11) else 2)) : at + 1]


def farthest(release: Major) -> Major:
    """Return the newest release that can be reached from this one in a single step."""
    return max(each for each in _RELEASES if release in window(each))
