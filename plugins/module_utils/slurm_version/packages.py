"""A host's Slurm packages, which move together and are held."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .. import storage
from ..errors import MotleyError
from ..packages import apt, dnf_locks, frozen, manager, repositories
from ..packages.converge import NotOfferedError, Wanted, converge, pinned_names
from ..packages.package import Package
from ..packages.site import Site
from ..packages.versions import rpm_order
from .versions import fits, major

SET = "slurm"
_HELD_AT, _BEFORE = "slurm-version", "slurm-before"
# As Debian, EPEL and SchedMD name them.
_ANY = re.compile(r"(lib)?slurm.*|libpam-slurm.*|libpmi2?-?0.*|sackd|sview")
_PROGRAMS = re.compile(r"(slurm-(smd-)?)?(slurm(d|ctld|dbd|restd)|client|sackd)|slurm(-smd)?")
# libslurm has its ABI in its name, so each release brings a package of its own.
_LIBRARY = re.compile(r"libslurm(db)?\d.*")
Installed = Mapping[str, Package]


def is_slurms(name: str, version: str | None) -> bool:
    """Debian also has a network monitor called slurm, which its version tells apart."""
    return bool(_ANY.fullmatch(name) and major(version))


def family(installed: Installed) -> dict[str, Package]:
    return {
        name: package
        for name, package in installed.items()
        if is_slurms(name, package.version) and not _LIBRARY.fullmatch(name)
    }


def look(installed: Installed) -> dict[str, Any]:
    """`installed` has its revision, in which a distribution's security fixes come.

    After an interrupted move it is the oldest version, and `whole` is false.
    """
    own = family(installed)
    programs = [package for name, package in own.items() if _PROGRAMS.fullmatch(name)]
    found = sorted({package.version for package in programs}, key=rpm_order)
    ours = [own[name] for name in pinned_names(SET) if name in own]
    return {
        "installed": found[0] if found else None,
        "packaged": bool(found),
        "whole": len(found) < 2 and all(package.whole for package in own.values()),
        "held": frozen.is_frozen()
        or (
            bool(ours)
            and all(package.held for package in ours)
            and [storage.load_state(_HELD_AT).get("version")] == found
        ),
    }


def _offered(names: list[str], version: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the newest fitting version of each package, and say which have none."""
    exact, lacking = {}, {}
    for name, offered in manager.available(names).items():
        if fitting := [each for each in offered if fits(version, each)]:
            exact[name] = fitting[0]
        else:
            have = ", ".join(offered) or "no such package"
            lacking[name] = f"the repositories lack {name} {version} (they have {have})"
    return exact, lacking


def _wanted(version: str, installed: Installed) -> Wanted:
    own = family(installed)
    kept = {name: each.version for name, each in own.items() if fits(version, each.version)}
    exact, lacking = _offered([name for name in own if name not in kept], version)
    # On the way back, a package that only the newer version has goes again.
    before = storage.load_state(_BEFORE)
    had = before["packages"] if fits(version, before.get("version")) else own
    added = {name: None for name in lacking if name not in had}
    if needed := [text for name, text in lacking.items() if name in had]:
        raise NotOfferedError(needed[0])
    if exact:  # Several may fit, and all must have the same.
        exact = {**_offered(list(kept), next(iter(exact.values())))[0], **exact}
    return Wanted(name=SET, pinned={**kept, **exact}, restored=added, related=("libslurm[0-9]*",))


def lacks(version: str, *, fetch: bool = False) -> list[str]:
    """Say why this host could not move to a version; with `fetch`, back to the one that it has."""
    installed = manager.installed()
    if not look(installed)["packaged"]:
        return ["Slurm was not installed from packages there, so Motley cannot move it"]
    if fetch:
        return list(_offered(list(family(installed)), version)[1].values())
    try:
        converge(_wanted(version, installed), check_mode=True)
    except MotleyError as error:
        return [str(error).removeprefix("Nothing was installed: ").rstrip(".")]
    return []


def loses_pmix(version: str) -> bool:
    """Say whether this host's packages come without the plugin at that version. Only apt tells."""
    if manager.is_dnf():
        return False
    exact = _offered(list(family(manager.installed())), version)[0]
    return bool(exact) and "/mpi_pmix" not in apt.contents(exact)


def move(version: str) -> dict[str, Any]:
    """Put all of this host's Slurm packages at a version, and hold them there."""
    installed = manager.installed()
    now = look(installed)
    if not (now["whole"] and fits(version, now["installed"])):
        manager.refresh()
        if now["whole"] and not fits(version, storage.load_state(_BEFORE).get("version")):
            before = {"version": now["installed"], "packages": sorted(family(installed))}
            storage.save_state(_BEFORE, before)
    try:
        wanted = _wanted(version, installed)
    except NotOfferedError as error:
        raise NotOfferedError(f"Nothing was installed: {error}.") from None
    return repositories.merged(converge(wanted, check_mode=False), hold(check_mode=False))


def hold(check_mode: bool) -> dict[str, Any]:
    """Hold what is installed. Whatever of Slurm is added later then comes at the same version."""
    installed = manager.installed()
    now = look(installed)
    if not now["packaged"] or not now["whole"] or frozen.is_frozen():
        return {"changed": False}
    pinned = {name: package.version for name, package in family(installed).items()}
    result = converge(Wanted(name=SET, pinned=pinned), check_mode)
    if not check_mode and storage.load_state(_HELD_AT).get("version") != now["installed"]:
        if manager.is_dnf():  # apt's pins cover the whole source package by themselves.
            others = [name for name in _names() if name not in pinned]
            dnf_locks.hold(_offered(others, now["installed"])[0], (), check_mode)
        storage.save_state(_HELD_AT, {"version": now["installed"]})
    return result


def _names() -> list[str]:
    return [name for name in manager.names_from("slurm") if _ANY.fullmatch(name)]


def choose(version: str | None, site: Site, check_mode: bool) -> dict[str, Any]:
    """On a host without Slurm: have whichever role installs it get this version."""
    if frozen.is_frozen():
        frozen.refuse([f"Slurm {version}"] if version else [])
        return {"changed": False}
    if version is None:
        return {"changed": apt.is_here() and apt.write_pins(SET, "", check_mode)}
    if check_mode:
        diff = {"before": "", "after": f"Slurm {version}\n", "after_header": "pinned"}
        return {"changed": True, "diff": [diff]}
    added = repositories.epel_for(["slurm"], site, check_mode)
    warnings = manager.refresh()
    names = [name for name in _names() if manager.is_dnf() or _PROGRAMS.fullmatch(name)]
    exact = _offered(names, version)[0]
    if not exact:
        every = {v for each in manager.available(names).values() for v in each if major(v)}
        said = f"The repositories lack Slurm {version} (they have {', '.join(every) or 'none'})."
        remedy = "Add a repository that has it to this host, or correct the release."
        raise NotOfferedError(" ".join([said, remedy, *warnings]))
    if manager.is_dnf():
        converge(Wanted(present=[dnf_locks.PLUGIN]), check_mode)
        changed = any(dnf_locks.hold(exact, (), check_mode))
    else:
        changed = apt.write_pins(SET, apt.pins(exact, (), {}), check_mode)
    return repositories.merged(added, {"changed": changed, "warnings": warnings})
