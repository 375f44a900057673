"""Questions for this host's package manager, whichever it is."""

from __future__ import annotations

from collections.abc import Collection

from .. import distribution
from . import apt, dnf, frozen
from .package import Package

__all__ = ["Package", "available", "candidate", "installed", "is_here", "names_from", "refresh"]


def is_dnf() -> bool:
    """The distribution decides, since either manager can be installed on the other's."""
    return distribution.current().name == "rhel"


def is_here() -> bool:
    return dnf.is_here() if is_dnf() else apt.is_here()


def installed() -> dict[str, Package]:
    return dnf.installed() if is_dnf() else apt.installed()


def available(names: Collection[str]) -> dict[str, list[str]]:
    """Return the versions that the repositories offer, newest first."""
    if frozen.is_frozen():  # It has no repositories, and dnf fails without any.
        return {name: [] for name in names}
    return dnf.available(names) if is_dnf() else apt.available(names)


def candidate(name: str) -> str | None:
    """Return the version that a plain install would take."""
    if frozen.is_frozen():
        return None
    return dnf.candidate(name) if is_dnf() else apt.candidate(name)


def offers(name: str) -> bool:
    """Say whether the package lists at hand have it. This never uses the network."""
    if frozen.is_frozen():
        return False
    return is_here() and bool(dnf.cached_candidate(name) if is_dnf() else apt.candidate(name))


def names_from(prefix: str) -> list[str]:
    return dnf.names_from(prefix) if is_dnf() else apt.names_from(prefix)


def refresh() -> list[str]:
    """Update the package lists, and return warnings."""
    if frozen.is_frozen():
        return []
    return dnf.refresh() if is_dnf() else apt.refresh()
