"""Which nodes and partitions a new slurm.conf would drop, and whether Motley may drop them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.slurm import conf
from .adoption.checks import words
from .hostlist import compress, expand


class Members(NamedTuple):
    gres: dict[str, str]  # By node.
    partitions: set[str]


def members(lines: list[conf.Line]) -> Members:
    nodes = conf.named(lines, "nodename")
    return Members(
        {name: line.get("gres", "") for line in nodes for name in expand(line["nodename"])},
        {line["partitionname"] for line in conf.named(lines, "partitionname")},
    )


def running(now: Mapping[str, Any]) -> Members:
    """`now` is the first controller's survey of its cluster."""
    return Members(members(now["nodes"]).gres, set(now["partitions"]))


def coming(now: Mapping[str, Any], text: str) -> Members:
    """Return what a new slurm.conf holds, with the files that it goes on including."""
    included = now.get("included", {})
    return members(
        [x for line in conf.parse(text) for x in included.get(line.get("include"), [line])]
    )


def refuse_strangers(primary: str, now: Mapping[str, Any], text: str, forget: object) -> None:
    """Motley drops only what it configured itself, or is told to forget."""
    before, after, ours = running(now), coming(now, text), members(now.get("written", []))
    names = words(forget)
    allowed = {*names, *(name for each in names if "[" in each for name in expand(each))}
    nodes = before.gres.keys() - after.gres.keys() - ours.gres.keys() - allowed
    partitions = sorted(before.partitions - after.partitions - ours.partitions - allowed)
    found = [f"node(s) {compress(nodes)}"] if nodes else []
    found += [f"partition(s) {', '.join(partitions)}"] if partitions else []
    if found:
        listed = ",".join(filter(None, [compress(nodes), *partitions]))
        raise InputError(
            f"{primary}: the running Slurm has {' and '.join(found)}, which Motley does not know "
            "and would drop. Add them to the group slurm_compute or to slurm_partitions, or let "
            f"them go with -e slurm_forget='{listed}'."
        )
