"""ROCm's releases: their names, the cards that each knows, and where AMD keeps them."""

from __future__ import annotations

import re

from ..cards import CARDS
from ..errors import InputError, MotleyError
from ..packages.source import Repository
from ..part import Data
from ..vendors import versions
from ..vendors.recipe import Node, label, priority

DEFAULT = "7.2.1"
# What Debian packages itself: the runtime's version, and that of its HIP, which may lag.
DEBIAN = {"12": ("5.2.3", "5.2"), "13": ("6.1.2", "5.7")}
# Since ROCm 7 the driver has numbers of its own.
_DRIVERS = {(7, 0): "30.10.1", (7, 1): "30.20", (7, 2): "30.30.1"}
# A release without graphics libraries of its own takes another's.
_GRAPHICS = {"7.2.2": "7.2.1"}
_OLDEST = {
    **dict.fromkeys(("gfx906", "gfx908", "gfx90a", "gfx1030"), "5.0"),
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1102"), "5.7"),
    **dict.fromkeys(("gfx1200", "gfx1201"), "6.4.1"),
    "gfx942": "6.0",
    "gfx950": "7.0",
}
_OLDEST_BY_FAMILY = {"mi325x": "6.3.1"}
# Radeons, by how their PCI ids begin. Integrated graphics are left out on purpose.
_RADEONS = {
    "1002:73[ab]": "gfx1030",
    "1002:74[45]": "gfx1100",
    "1002:74[67]": "gfx1101",
    "1002:74[89]": "gfx1102",
    "1002:755": "gfx1201",
    "1002:759": "gfx1200",
}
# AMD's suite for each distribution, and its first release there.
_SUITES = {
    "ubuntu 22.04": ("jammy", "5.3"),
    "ubuntu 24.04": ("noble", "6.2"),
    "debian 12": ("jammy", "6.3.1"),
    "debian 13": ("noble", "7.0.2"),
    "rhel 8": ("", "5.7"),
    "rhel 9": ("", "5.7"),
}
_HOME = "https://repo.radeon.com"
_KEY = f"{_HOME}/rocm/rocm.gpg.key"


def parse(value: object, what: str, example: str = "6.4.1") -> str:
    """Read a release. To AMD, 6.4 is the one before 6.4.1."""
    parts = versions.numbers(versions.parse(value, what, example))
    if len(parts) < 2 or max(parts[:3]) > 99:
        raise InputError(f"{what} is {value!r}. Name one release, such as '{example}'.")
    return ".".join(map(str, (*parts, 0)[:3]))


def target(card: Data) -> str | None:
    pci_id = card.get("pci_id") or ""
    known = CARDS.get(pci_id)
    radeon = next((name for start, name in _RADEONS.items() if re.match(start, pci_id)), None)
    listed = card.get("target") if card.get("known") else None  # By the site.
    return (known.target if known else listed) or radeon


def oldest(card: Data) -> str:
    if own := (card.get("needs") or {}).get("from"):
        return str(own)
    known = CARDS.get(card["pci_id"])
    return _OLDEST_BY_FAMILY.get(known.family if known else "") or _OLDEST.get(
        target(card) or "", "5.0"
    )


def choose(asked: str | None, node: Node) -> str:
    own, hip = (
        DEBIAN.get(node.system.version, ("", "")) if node.system.name == "debian" else ("", "")
    )
    enough = own and not any(versions.is_older(hip, oldest(card)) for card in node.cards)
    return asked or (own if enough else DEFAULT)


def is_debians(release: str, node: Node) -> bool:
    return node.system.name == "debian" and DEBIAN[node.system.version][0] == release


def refuse_if_too_old(what: str, release: str, node: Node) -> None:
    for card in node.cards:
        if versions.is_older(release, oldest(card)):
            raise MotleyError(
                f"{what} is {release}, which is too old for {label(card)}. "
                f"Name {oldest(card)} or later in the release."
            )


def driver_for(release: str) -> str:
    parts = versions.numbers(release)
    if parts[0] < 7:
        return release
    if parts[:2] not in _DRIVERS:
        raise MotleyError(
            f"Motley does not know which driver goes with ROCm {release}. Set amdgpu.driver to "
            "the one in AMD's release notes, or to 'kernel'."
        )
    return parse(_DRIVERS[parts[0], parts[1]], "")


def pattern(release: str) -> str:
    """Every package's version carries its release: 6.4.1 as 60401, and 30.10.1 as 30100100."""
    major, minor, patch = versions.numbers(release)[:3]
    return f"*.{major}{minor:02}{patch:02}{'00' if major >= 30 else ''}-*"


def release_of(version: str) -> str | None:
    found = re.search(r"\.(\d)(\d\d)(\d\d)-|\.(\d\d)(\d\d)(\d\d)\d\d-", version)
    return ".".join(str(int(part)) for part in found.groups() if part) if found else None


def repository(name: str, release: str, node: Node) -> Repository:
    """`name` is rocm, amdgpu or, for the libraries that ROCm 7 needs, amd-graphics."""
    system = node.system
    suite, first = _SUITES[str(system)]
    if system.arch != "x86_64" or versions.is_older(release, first):
        own = f", or Debian's {DEBIAN[system.version][0]}" if system.name == "debian" else ""
        raise MotleyError(
            f"AMD has no packages of {release} for {system} on {system.arch}. Name {first} or "
            f"later on x86_64{own}, or set amdgpu_enabled to false."
        )
    folder, area = re.sub(r"^(\d+\.\d+)\.0$", r"\1", release), name.replace("amd-", "")
    if area == "graphics":
        folder = _GRAPHICS.get(folder, folder)
    if suite:
        path = f"rocm/apt/{folder}" if name == "rocm" else f"{area}/{folder}/ubuntu"
        return Repository(name, f"{_HOME}/{path}", _KEY, suite, ("main",), priority(node))
    minor = "8" if system.version == "8" and versions.numbers(release)[0] >= 7 else node.minor
    family = "rhel" if versions.is_older(release, "6.2") else "el"
    path = f"{area}/{folder}/{family}/{minor}/main/x86_64"
    if name == "rocm":
        path = f"rocm/{family}{system.version}/{folder}/main"
    return Repository(name, f"{_HOME}/{path}", _KEY, priority=priority(node))
