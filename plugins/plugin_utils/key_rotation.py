"""Decide what a rotation of keys has to do, and refuse one that would lose a job."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.ledger import is_rotation
from ..module_utils.values import parse_names, suggest
from .cluster import Cluster
from .hostlist import compress, expand
from .jwt_plan import holders
from .munge_plan import check_clocks
from .slurm_versions import refuse_if_moving

VARIABLE = "motley_rotate_keys"
_TITLES = {"munge": "munge", "jwt": "JWT"}


def parse_choice(value: object, available: Collection[str]) -> list[str]:
    words = re.findall(r"[^\s,]+", " ".join(parse_names(value, VARIABLE)).lower())
    for word in words:
        if word not in _TITLES:
            raise InputError(
                f"{VARIABLE} names {word!r}.{suggest(word, _TITLES)} Write munge, jwt or both "
                "names, as in munge,jwt."
            )
        if word not in available:
            raise InputError(
                f"{VARIABLE} names jwt, and Motley keeps no JWT key on this cluster. "
                "Set jwt_enabled and run site first."
            )
    return [name for name in available if name in words or not words]


def plan(
    cluster: Cluster,
    targeted: Collection[str],
    choice: object,
    given: Mapping[str, str],
    risk_jobs: bool,
) -> dict[str, Any]:
    """`targeted` is what --limit leaves, and `given` holds the inventory's keys' fingerprints."""
    layout, surveys = cluster.layout, cluster.surveys
    first = layout.controllers[0]
    if left_out := [host for host in layout.hosts if host not in targeted]:
        raise InputError(
            f"--limit leaves out {compress(left_out)}, and a key changes everywhere or nowhere. "
            "Run without it; hosts that are down catch up later."
        )
    if first not in surveys:
        raise InputError(f"{first}: the first controller could not be reached. Bring it back.")
    primary = surveys[first]
    begun = primary["keys"].get("rotation")
    if not begun:
        refuse_if_moving(cluster)
    if not primary["munge"]["key"] or not (begun or "slurmctld" in primary["slurm"]["running"]):
        raise InputError(f"{first}: slurmctld is not running with munge there. Run site first.")
    check_clocks(surveys, first)
    names = ["munge", "jwt"] if primary["jwt"]["on"] and primary["jwt"]["key"] else ["munge"]
    chosen = parse_choice(choice, names)
    targets: dict[str, str | None] = {}
    for name in names:
        if name in given and name in chosen:
            targets[name] = given[name]
        elif begun:  # It is finished whatever is asked now, and no further key is made.
            targets[name] = begun["keys"].get(name) or primary[name]["key"]
        else:
            targets[name] = None if name in chosen else primary[name]["key"]
    present = {
        "munge": [h for h in layout.hosts if h in surveys and surveys[h]["munge"]["installed"]],
        "jwt": [host for host in holders(layout) if host in surveys],
    }
    due = {
        name: [h for h in present[name] if not _has(surveys[h][name], targets[name])]
        for name in names
    }
    pause = bool(first in due["munge"] or (begun and begun["pause"]))
    absent = [host for host in layout.hosts if host not in surveys]
    if pause and not risk_jobs:
        _refuse_busy(cluster, absent, begun)
    warnings = [
        f"{name}_key or {name}_key_file already is the cluster's {_TITLES[name]} key. "
        "To rotate it, put a new key there first."
        for name in chosen
        if name in given and first not in due[name] and not begun
    ]
    lines = ["Finish the rotation that was interrupted."] if begun else []
    for name, hosts in due.items():
        which = "a new" if targets[name] is None else "the new" if first in hosts else "the"
        lines += [f"Give {compress(hosts)} {which} {_TITLES[name]} key."] if hosts else []
    if pause:
        lines.append("slurmctld stops during the switch. Running jobs go on.")
    if first in due.get("jwt", ()):
        lines.append("slurmctld and slurmdbd restart, and every token becomes void.")
    if absent:
        lines.append(f"{compress(absent)}: not reached; the next site or rotate_keys catches up.")
    work = bool(begun or any(due.values()) or is_rotation(cluster.lock["holder"]))
    return {
        "due": work,
        "names": names,
        "renew": [name for name in names if targets[name] is None],
        "given": [name for name in names if name in given and targets[name] == given[name]],
        "rotated": [n for n in names if first in due[n] or (begun and n in begun["rotated"])],
        "hosts": present["munge"],
        "holders": present["jwt"] if "jwt" in names else [],
        "nodes": {host: cluster.node_name(host) for host in layout.compute},
        "backups": {
            host: cluster.records[host]["hostname"]
            for host in layout.controllers[1:]
            if host in cluster.records
        },
        "lines": lines or ["Every host has the cluster's keys."],
        "warnings": warnings,
    }


def _has(found: Mapping[str, Any], key: str | None) -> bool:
    return bool(key and found["key"] == key and not found.get("stale") and found.get("settled", 1))


def _refuse_busy(cluster: Cluster, absent: list[str], begun: Mapping[str, Any] | None) -> None:
    first = cluster.layout.controllers[0]
    nodes = [host for host in absent if host in cluster.layout.compute]
    jobs = cluster.surveys[first]["slurm"]["cluster"]["jobs"]
    if jobs:
        busy = {name for text in jobs["nodes"] for name in expand(text)}
    elif begun:
        busy = set(begun["busy"])
    else:
        raise InputError(f"{first}: Slurm cannot be asked for its jobs. See why squeue fails.")
    if lost := [host for host in nodes if cluster.node_name(host) in busy]:
        raise InputError(
            f"{compress(lost)}: could not be reached, and has jobs, which the new munge key would "
            "cut off. Bring the node back or end its jobs, or accept the loss with "
            "-e slurm_risk_jobs=true."
        )
