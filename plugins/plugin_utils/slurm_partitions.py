"""Partitions: one for each pool, one over all nodes, and those that the inventory declares."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.slurm import conf
from ..module_utils.values import parse_flag, parse_mapping, parse_names, parse_text, suggest
from . import slurm_times
from .hostlist import compress, expand
from .slurm_settings import Version, overlay

SETTINGS = ("slurm_partitions", "slurm_partition_settings", "slurm_default_partition")
Partitions = dict[str, dict[str, str]]
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*")


class Member(NamedTuple):
    """A compute node. One that has never been reached has no memory, and is in no partition."""

    host: str
    name: str
    pool: str | None
    memory_per_cpu: int | None


class _Declared(NamedTuple):
    members: list[Member] | None
    default: bool
    keys: dict[str, object]


def build(
    nodes: Sequence[Member],
    options: Mapping[str, Any],
    version: Version,
    *,
    own_memory: bool,
    extra: Sequence[conf.Line] = (),
) -> Partitions:
    """Return each partition's keys. `extra` holds the lines of slurm_extra_lines."""
    members: dict[str, list[Member]] = defaultdict(list)
    for node in nodes:
        if node.pool is not None:
            members[_name(node.pool, f"{node.name}: motley_pool")].append(node)
    declared = dict(
        declaration(name, value, nodes)
        for name, value in parse_mapping(options.get(SETTINGS[0]), SETTINGS[0]).items()
    )
    theirs = {line["partitionname"]: line for line in conf.named(list(extra), "partitionname")}
    default = _default(options, declared, theirs)
    # Unless a pool has that name, it spans every node, so `srun --gres=...` needs no -p.
    whole = "all" if default in theirs else default
    spans_all = whole not in members
    members[whole] += [node for node in nodes if spans_all or node.pool is None]
    for name, partition in declared.items():
        if partition.members is not None:
            members[name] = partition.members
        elif name not in members:
            raise InputError(
                f"slurm_partitions.{name} is no pool, and names no nodes."
                f"{suggest(name, members)} Give it 'pools' or 'nodes'."
            )
    settings = _settings(options, members)
    partitions = {}
    for name in sorted(members):
        layers = {
            f"slurm_partitions.{name}": declared[name].keys if name in declared else {},
            f"slurm_partition_settings.{name}": settings.get(name, {}),
        }
        sizes = {n.name: n.memory_per_cpu for n in members[name] if n.memory_per_cpu is not None}
        keys = {"Nodes": compress(sizes), **({"Default": "YES"} if name == default else {})}
        own = [str(key).lower() for layer in layers.values() for key in layer]
        if sizes and not own_memory and not any(key.startswith("defmemper") for key in own):
            # Without this, a job that names no memory takes all of a node's.
            keys["DefMemPerCPU"] = str(min(sizes.values()))
        for what, layer in layers.items():
            keys = overlay(keys, layer, what, version)
        _check_times(name, keys)
        if sizes:
            partitions[name] = keys
    return partitions


def declaration(name: object, value: object, nodes: Sequence[Member]) -> tuple[str, _Declared]:
    """Read one entry of slurm_partitions."""
    return _name(str(name), "A name in slurm_partitions"), _declare(str(name), value, nodes)


def longest_limit(lines: Sequence[conf.Line]) -> int:
    """Return the longest finite time limit of slurm.conf's partitions in minutes, or 0."""
    limits = [
        slurm_times.minutes(line[key], f"Partition {line['partitionname']}'s {shown}")
        for line in lines
        for key, shown in (("maxtime", "MaxTime"), ("defaulttime", "DefaultTime"))
        if "partitionname" in line and key in line
    ]
    return int(max((limit for limit in limits if limit != math.inf), default=0))


def _name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name) or name.upper() == "DEFAULT":
        raise InputError(
            f"{what} is {name!r}, which cannot name a Slurm partition. "
            "Use letters, digits, '-', '_' and '.', and not the word DEFAULT."
        )
    return name


def _declare(name: str, value: object, nodes: Sequence[Member]) -> _Declared:
    what = f"slurm_partitions.{name}"
    keys = dict(parse_mapping(value, what))
    own: dict[str, object] = {}
    for key in list(keys):
        if (lower := str(key).lower()) in ("pools", "nodes", "default"):
            if lower in own:
                raise InputError(f"{what} has {lower} twice, in different case. Keep one.")
            own[lower] = keys.pop(key)
    pools = _known(
        [pool.strip() for text in _names(own, "pools", what) for pool in text.split(",")],
        {node.pool for node in nodes if node.pool},
        f"{what}.pools",
        "host's motley_pool",
    )
    named = _known(
        [host for text in _names(own, "nodes", what) for host in expand(text)],
        {"ALL", *(name for node in nodes for name in (node.host, node.name))},
        f"{what}.nodes",
        "compute node",
    )
    members = [n for n in nodes if n.pool in pools or not named.isdisjoint(("ALL", n.host, n.name))]
    default = parse_flag(own.get("default") or False, f"{what}.default")
    return _Declared(members if pools or named else None, default, keys)


def _names(own: Mapping[str, object], key: str, what: str) -> list[str]:
    return parse_names(own.get(key), f"{what}.{key}")


def _known(names: Sequence[str], known: Collection[str], what: str, noun: str) -> set[str]:
    for name in names:
        if name not in known:
            raise InputError(
                f"{what} names {name!r}, which is no {noun}.{suggest(name, known)} "
                "Correct or remove it."
            )
    return set(names)


def _default(
    options: Mapping[str, Any], declared: Mapping[str, _Declared], theirs: Mapping[str, conf.Line]
) -> str:
    claims = {name: "slurm_partitions" for name, each in declared.items() if each.default}
    for name, line in theirs.items():
        if line.get("default", "").lower() in ("yes", "true", "up", "1"):
            claims[name] = "slurm_extra_lines"
    what = "slurm_default_partition"
    if options.get(what):
        claims[_name(parse_text(options[what], what), what)] = what
    if len(claims) > 1:
        found = " and ".join(f"{name} (in {where})" for name, where in claims.items())
        raise InputError(f"{found} are each the default partition. Slurm has one; keep one.")
    return next(iter(claims), "all")


def _settings(
    options: Mapping[str, Any], names: Collection[str]
) -> dict[str, Mapping[str, object]]:
    what = "slurm_partition_settings"
    given = parse_mapping(options.get(what), what)
    found = {str(name): parse_mapping(keys, f"{what}.{name}") for name, keys in given.items()}
    for name, keys in found.items():
        if name not in names:
            raise InputError(
                f"{what} names {name!r}, which is no pool or partition "
                f"({', '.join(sorted(names))}).{suggest(name, names)} Correct or remove it."
            )
        if "default" in (str(key).lower() for key in keys):
            raise InputError(f"{what}.{name} cannot set Default. Use slurm_default_partition.")
    return found


def _check_times(name: str, keys: Mapping[str, str]) -> None:
    times = {key.lower(): value for key, value in keys.items()}
    usual, most = times.get("defaulttime"), times.get("maxtime")
    if usual and most and slurm_times.minutes(usual, name) > slurm_times.minutes(most, name):
        raise InputError(
            f"Partition {name} has DefaultTime {usual}, which is longer than its MaxTime {most}. "
            "Shorten the one, or lengthen the other."
        )
