"""Install packages, and keep a named set of them at chosen versions.

apt keeps a set by pins and holds, dnf by version locks. Either keeps every later upgrade, attended
or not, away from it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import storage
from ..errors import InputError, MotleyError
from . import apt, dnf, dnf_locks, dnf_streams, frozen, manager
from .package import Change, NotOfferedError, Package
from .versions import NAME, matches, upstream

__all__ = ["NotOfferedError", "Wanted", "converge", "not_offered", "pinned_names"]

_Installed = Mapping[str, Package]


@dataclass(frozen=True)
class Wanted:
    present: Sequence[str] = ()
    name: str | None = None  # The set's; its earlier pins and holds give way to `pinned`.
    pinned: Mapping[str, str] = field(default_factory=dict)
    # Put at a version, or with None removed, and then left free.
    restored: Mapping[str, str | None] = field(default_factory=dict)
    # Patterns for packages that move with the pinned ones though built from other sources.
    related: Sequence[str] = ()
    # dnf's module streams to enable or switch to, such as nvidia-driver:580-open; apt has none.
    streams: Sequence[str] = ()

    @property
    def versioned(self) -> dict[str, str]:
        return {**{k: v for k, v in self.restored.items() if v}, **self.pinned}

    def is_related(self, package: str) -> bool:
        return Change({}, {}, self.related).is_related(package)


def pinned_names(name: str) -> list[str]:
    """Return the packages that a set holds on this host."""
    return list(storage.load_state(f"held-{name}").get("packages", []))


def converge(wanted: Wanted, check_mode: bool) -> dict[str, Any]:
    _validate(wanted)
    if not manager.is_here():
        if wanted.present or wanted.pinned or wanted.restored:
            raise MotleyError(
                f"Cannot install {', '.join([*wanted.present, *wanted.versioned])}: this host has "
                "no apt or dnf, and Motley installs packages on Debian, Ubuntu and the RHEL "
                "family only."
            )
        return {"changed": False}
    rpm = manager.is_dnf()
    before = _installed(wanted)
    missing = _missing(wanted, before)
    if frozen.is_frozen():
        unwanted = [name for name in missing if not wanted.restored.get(name, True)]
        lacking = (f"{k} {wanted.versioned.get(k, '')}" for k in missing if k not in unwanted)
        frozen.refuse([*map(str.strip, lacking), *(f"the removal of {k}" for k in unwanted)])
        return {"changed": False}
    streams = dnf_streams.pending(wanted.streams) if rpm else []
    tools = [dnf_locks.PLUGIN] if rpm and wanted.pinned and not dnf_locks.has_plugin() else []
    if rpm and wanted.pinned:
        dnf_locks.require_in_force()
    warnings = []
    if (missing or streams or tools) and not check_mode:
        warnings = manager.refresh()
        if not all(package.whole for package in before.values()):
            (dnf if rpm else apt).finish_interrupted()
    try:
        exact = _resolve(wanted, before)
        requests = _requests(wanted, exact, before) if missing else {}
        change = Change(requests, exact, wanted.related)
        if rpm:
            changed = _with_dnf(change, streams, tools, check_mode)
        else:
            changed = _with_apt(change, wanted, before, check_mode)
    except NotOfferedError as error:
        if not check_mode:
            raise NotOfferedError(" ".join([str(error), *warnings])) from None
        return {
            "changed": True,
            "warnings": [f"{error} (Check mode does not update the package lists.)"],
            "diff": _diff({}, {name: wanted.versioned.get(name, "") for name in missing}),
        }
    if check_mode:
        after = _foreseen(before, {**dict.fromkeys(tools, ""), **requests})
    else:
        after = _installed(wanted) if requests or tools else before
        if left := _missing(wanted, after):
            raise MotleyError(
                f"The install ended without an error, yet did not do {', '.join(left)}. Another "
                "package may replace it; name that one instead."
            )
    held = _hold(wanted, before, after, check_mode)
    old, new = ({k: v.version for k, v in side.items()} for side in (before, after))
    new.update({f"stream {stream}": "" for stream in streams})
    return {"changed": changed or bool(held), "warnings": warnings, "diff": _diff(old, new) + held}


def _foreseen(before: _Installed, requests: Mapping[str, str | None]) -> dict[str, Package]:
    after = {name: package for name, package in before.items() if name not in requests}
    for name, version in requests.items():
        if version is not None:
            after[name] = before.get(name, Package("", name, False, True))._replace(version=version)
    return after


def _with_apt(change: Change, wanted: Wanted, before: _Installed, check_mode: bool) -> bool:
    lasting = apt.pins({k: change.exact[k] for k in wanted.pinned}, wanted.related, before)
    if change.requests:
        # Siblings follow a restored package by the request, and dependencies by these pins.
        trial = apt.pins(change.exact, wanted.related, before)
        _refuse_removals("apt", change, apt.removals(change, trial))
        if not check_mode:
            apt.write_pins(wanted.name, trial, check_mode)
            apt.install(change)
    return apt.write_pins(wanted.name, lasting, check_mode) or bool(change.requests)


def _with_dnf(change: Change, streams: list[str], tools: list[str], check_mode: bool) -> bool:
    if tools and not check_mode:
        dnf.install(Change(dict.fromkeys(tools, ""), {}, ()))
    with dnf_streams.switched(streams, check_mode):
        if change.requests:
            _refuse_removals("dnf", change, dnf.removals(change, check_mode and bool(streams)))
            if not check_mode:
                dnf.install(change)
    return bool(change.requests or streams or tools)


def _installed(wanted: Wanted) -> dict[str, Package]:
    """Where several versions of a package are installed, show the one that is wanted."""
    if not manager.is_dnf():
        return apt.installed()
    found = dnf.installed([*wanted.present, *wanted.restored])
    builds: dict[str, str] = {}
    for name, version in wanted.versioned.items():
        if name in found:
            for each in (found[name].version, *found[name].beside):
                if matches(version, each):
                    builds.setdefault(found[name].source, each)
    return {
        name: package._replace(version=builds[package.source])
        if builds.get(package.source) in package.beside
        else package
        for name, package in found.items()
    }


def not_offered(versions: Mapping[str, str]) -> list[str]:
    """Say which of these could not be fetched now, even if they are installed."""
    offered = manager.available(versions)
    return [
        _lack(name, version, offered[name])
        for name, version in versions.items()
        if not any(matches(version, each) for each in offered[name])
    ]


def _validate(wanted: Wanted) -> None:
    if wanted.pinned and not wanted.name:
        raise InputError("Pinned packages need a name for their set. Give 'name'.")
    if wanted.name and not re.fullmatch(r"[a-z][a-z0-9_]*", wanted.name):
        raise InputError(f"The set is named {wanted.name!r}. Use one lower-case word.")
    for name in [*wanted.present, *wanted.pinned, *wanted.restored]:
        if not NAME.fullmatch(name):
            raise InputError(f"{name!r} is not a package's name. Correct it.")
    for stream in wanted.streams:
        if not dnf_streams.STREAM.fullmatch(stream):
            raise InputError(f"{stream!r} is no module stream. Write it as module:stream.")


def _has(installed: _Installed, name: str, version: str | None = None) -> bool:
    package = installed.get(name)
    return bool(package and package.whole and (not version or matches(version, package.version)))


def _missing(wanted: Wanted, installed: _Installed) -> list[str]:
    """Return the packages that are not as they should be."""
    versions = {**dict.fromkeys(wanted.present), **wanted.versioned}
    unwanted = [k for k, v in wanted.restored.items() if v is None and k in installed]
    return [k for k, v in versions.items() if not _has(installed, k, v)] + unwanted


def _lack(name: str, version: str, offered: Sequence[str]) -> str:
    have = f"they have {', '.join(offered)}" if offered else "they have no such package"
    return f"the repositories lack {name} {version}".rstrip() + f" ({have})"


def _resolve(wanted: Wanted, installed: _Installed) -> dict[str, str]:
    """Turn each wanted version into the package's full one, preferring what is installed."""
    missing = [name for name in _missing(wanted, installed) if wanted.restored.get(name, True)]
    offered = manager.available(missing)
    exact = {name: installed[name].version for name in wanted.versioned if name not in missing}
    for name in missing:
        version = wanted.versioned.get(name, "")
        fitting = [each for each in offered[name] if not version or matches(version, each)]
        if not fitting:
            raise NotOfferedError(
                f"Nothing was installed: {_lack(name, version, offered[name])}. "
                "Add a repository that has it to this host, or ask for another version."
            )
        if version:
            exact[name] = fitting[0]
    return exact


def _family(wanted: Wanted, names: Sequence[str], installed: _Installed) -> dict[str, str]:
    """Map each installed package that must share a version with one of these to that one."""
    return {
        other: name
        for name in names
        if name in installed
        for other, package in installed.items()
        if upstream(package.version) == upstream(installed[name].version)
        and (package.source == installed[name].source or wanted.is_related(other))
    }


def _requests(
    wanted: Wanted, exact: Mapping[str, str], installed: _Installed
) -> dict[str, str | None]:
    missing = _missing(wanted, installed)
    requests: dict[str, str | None] = dict.fromkeys(missing, "")
    family = _family(wanted, [name for name in missing if name in exact], installed)
    for other, offered in manager.available(family).items():
        goal = exact[family[other]]
        fitting = [version for version in offered if version == goal]
        # One RPM build has one release, and all of RHEL's kernels share their upstream version.
        if not (manager.is_dnf() and installed[other].source == installed[family[other]].source):
            fitting += [version for version in offered if upstream(version) == upstream(goal)]
        if fitting:
            requests[other] = fitting[0]
    requests.update(exact)
    requests.update({name: None for name in missing if not wanted.restored.get(name, True)})
    return requests


def _refuse_removals(tool: str, change: Change, removals: Sequence[str]) -> None:
    asked = [name for name, version in change.requests.items() if version is None]
    doomed = [
        name
        for name in removals
        if not change.is_related(name)
        and name not in asked
        and not (tool == "dnf" and any(re.match(rf"{re.escape(name)}-\d.*-", a) for a in asked))
    ]
    if doomed:
        raise MotleyError(
            f"Nothing was installed: {change} would make {tool} remove "
            f"{', '.join(doomed)}. Pin versions that go together, or remove those first."
        )


def _hold(
    wanted: Wanted, before: _Installed, after: _Installed, check_mode: bool
) -> list[dict[str, str]]:
    """Hold the set, free what it held before, and return the diff. Others' holds stay."""
    if wanted.name is None:
        return []
    noted = storage.load_state(f"held-{wanted.name}")
    had, theirs = set(noted.get("packages", [])), set(noted.get("held_by_others", []))
    due = set(_family(wanted, list(wanted.pinned), after))
    theirs |= {name for name in due - had if name in before and before[name].held}
    free = had - due - theirs
    if not check_mode and not due <= had:  # First, so that a killed run disowns no hold.
        _note(wanted.name, had | due, theirs)
    if manager.is_dnf():
        lifted, placed = dnf_locks.hold({k: after[k].version for k in due}, free, check_mode)
    else:
        placed = sorted(name for name in due if not after[name].held)
        lifted = sorted(name for name in free if name in after and after[name].held)
        if not check_mode:
            apt.mark("unhold", lifted)
            apt.mark("hold", placed)
    if not check_mode and had - due:
        _note(wanted.name, due, theirs & due)
    return _diff(dict.fromkeys(lifted, ""), dict.fromkeys(placed, ""), "held packages")


def _note(name: str, held: set[str], theirs: set[str]) -> None:
    storage.save_state(f"held-{name}", {"packages": sorted(held), "held_by_others": sorted(theirs)})


def _diff(
    old: Mapping[str, str], new: Mapping[str, str], title: str = "packages"
) -> list[dict[str, str]]:
    before, after = (
        "".join(f"{k} {v}".rstrip() + "\n" for k, v in sorted(a.items()) if b.get(k) != v)
        for a, b in ((old, new), (new, old))
    )
    header = {"before_header": title, "after_header": title}
    return [{**header, "before": before, "after": after}] if before or after else []
