"""Releases that may never serve again. The ledger has a note for each, which nothing removes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.values import parse_mapping, parse_names, suggest
from . import releases, stacks
from .cluster import Cluster
from .hostlist import compress

VARIABLE = "motley_revoke"
_NOTE = "revoked:"
Data = Mapping[str, Any]


def of(cluster: Cluster, release: Data | None) -> Data | None:
    """Return the note that revokes a release, by its name."""
    return cluster.notes.get(_NOTE + str(release["name"]).lower()) if release else None


def any_in(notes: Data) -> bool:
    return any(name.startswith(_NOTE) for name in notes)


def runs(cluster: Cluster, host: str) -> bool:
    """Say whether a node's recorded release is revoked."""
    return bool(of(cluster, cluster.stored(host, "release")))


def new_notes(cluster: Cluster, given: object, known: object, by: str) -> dict[str, Any]:
    """Return the notes that revoke the named releases. `known` is motley_releases."""
    defined = [str(name).strip() for name in parse_mapping(known, "motley_releases")]
    names = sorted({*defined, *_recorded(cluster)})
    notes = {}
    for text in parse_names(given or None, VARIABLE):
        for word in filter(None, map(str.strip, text.split(","))):
            if of(cluster, {"name": word}):
                continue
            found = [name for name in names if name.lower() == word.lower()]
            if len(found) != 1:
                raise InputError(
                    f"{VARIABLE} names {word!r}, which is {'more than one' if found else 'no'} "
                    f"release.{suggest(word, names)} Choose from: {', '.join(names)}."
                )
            release = releases.resolve(known, found[0], None) if found[0] in defined else None
            notes[_NOTE + word.lower()] = {
                "name": found[0],
                "digest": release and release["digest"],
                "by": by,
                "time": cluster.now,
            }
    return notes


def _recorded(cluster: Cluster) -> set[str]:
    found = []
    for host in cluster.layout.compute:
        release, step = (cluster.stored(host, part) or {} for part in ("release", "step"))
        found += [release, step.get("target"), (release.get("previous") or {}).get("fallback")]
    return {release["name"] for release in found if release}


def events(notes: Data) -> list[dict[str, str]]:
    return [{"kind": "revoked", "detail": f"{n['name']}, by {n['by']}"} for n in notes.values()]


def objection(cluster: Cluster, host: str) -> str | None:
    """Say why a visited host may not be given motley_release, under this name or another."""
    return against(cluster, cluster.surveys[host].get("release"))


def against(cluster: Cluster, target: Data | None) -> str | None:
    """Say why a resolved release may be no target."""
    if not target:
        return None
    if note := of(cluster, target):
        return f"release {target['name']} was revoked by {note['by']}"
    for name, note in cluster.notes.items():
        if name.startswith(_NOTE) and note["digest"] and note["digest"] == target.get("digest"):
            return f"release {target['name']} pins the same as {note['name']}, which is revoked"
    return None


def refuse_target(cluster: Cluster, host: str) -> None:
    if why := objection(cluster, host):
        raise InputError(f"{host}: {why}. Name another release in motley_release.")


def held_release(cluster: Cluster, host: str) -> dict[str, Any] | None:
    """Return the release that `site` may hold a node at, or None to leave its packages alone."""
    survey, recorded = cluster.surveys[host], cluster.stored(host, "release")
    if recorded and not of(cluster, recorded):
        return stacks.held_release(cluster, host)
    serves = stacks.is_in_service(survey)
    if recorded and (serves or cluster.stored(host, "hold")):
        return None
    if recorded and (_has_agent(survey) or not survey["release"]):
        raise InputError(
            f"{host} has the revoked release {recorded['name']}, and 'site' would put it back in "
            f"service. Take it through 'repair', or leave it out with --limit '!{host}'."
        )
    # A node that is new, or that has been installed afresh.
    release = stacks.first_release(cluster, host)
    if release["name"] != stacks.BASELINE:
        refuse_target(cluster, host)
    elif of(cluster, release) and not serves:
        raise InputError(f"{host}: release baseline is revoked. Name another in motley_release.")
    return release


def _has_agent(survey: Data) -> bool:
    return bool(survey["slurm"]["installed"] or survey.get("kubelet", {}).get("joined"))


def exposure(cluster: Cluster) -> list[str]:
    """Say which nodes still have a revoked release."""
    hosts: dict[str, list[str]] = {}
    for host in cluster.layout.compute:
        if runs(cluster, host):
            hosts.setdefault(cluster.stored(host, "release")["name"], []).append(host)
    return [f"Still on the revoked release {name}: {compress(on)}." for name, on in hosts.items()]
