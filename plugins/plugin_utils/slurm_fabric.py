"""Fold a scanned InfiniBand fabric, which is a mesh, into the tree that Slurm wants."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from .hostlist import natural_key

LONGEST_NAME = 56  # Slurm takes 64 characters, and Motley may add a suffix.


@dataclass
class Switch:
    nodes: set[str] = field(default_factory=set)
    switches: set[str] = field(default_factory=set)
    guids: list[str] = field(default_factory=list)  # The real switches that a leaf stands for.


Tree = dict[str, Switch]


def fold(scan: Mapping[str, Any], aliases: Mapping[str, Iterable[str]], last: Tree) -> Tree:
    """`aliases` holds each node's names. One that the scan misses stays where `last` has it."""
    remembered = {node: leaf.guids for leaf in last.values() for node in leaf.nodes}
    cabled = {}
    for node, names in aliases.items():
        seen = (scan["hosts"].get(name.split(".")[0].lower()) for name in names)
        if guids := next(filter(None, seen), remembered.get(node)):
            cabled[node] = guids
    tree: Tree = defaultdict(Switch)
    labels = _labels(scan["switches"])
    known = {tuple(leaf.guids): name for name, leaf in last.items()}
    owner: dict[str, str] = {}
    for group in _rails(cabled):
        own = [labels[guid] for guid in group if guid in labels] or [_by_guid(group[0])]
        name = known.get(tuple(group)) or min(own, key=natural_key)
        name = _by_guid(group[0]) if name in tree else name
        tree[name].guids = group
        owner.update(dict.fromkeys(group, name))
    for node, guids in cabled.items():
        votes = Counter(owner[guid] for guid in guids)
        tree[max(sorted(votes), key=votes.__getitem__)].nodes.add(node)
    _climb(tree, owner, scan["switches"])
    return dict(tree)


def _by_guid(guid: str) -> str:
    # Slurm would take digits at the end for a number, and may overflow.
    return f"ib-{guid}-sw"


def _labels(switches: Mapping[str, Any]) -> dict[str, str]:
    labels = {}
    for guid, switch in switches.items():
        # A managed switch calls itself MF0;NAME:MODEL/U1.
        name = re.sub(r"^MF\d+;([^:]*):.*", r"\1", switch["description"])
        labels[guid] = re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-_.")
    uses = Counter(labels.values())
    unfit = re.compile(r"^$|\d{10}$|^(motley-|ib-[0-9a-f]{16})")
    return {
        guid: _by_guid(guid)
        if uses[name] > 1 or len(name) > LONGEST_NAME or unfit.search(name)
        else name
        for guid, name in labels.items()
    }


def _groups(items: Iterable[str], together: Iterable[Iterable[str]]) -> list[list[str]]:
    group = {item: {item} for item in items}
    for first, *rest in map(list, together):
        for other in rest:
            if group[other] is not group[first]:
                group[first] |= group[other]
                group.update(dict.fromkeys(group[other], group[first]))
    return sorted(map(sorted, {id(each): each for each in group.values()}.values()))


def _rails(cabled: Mapping[str, list[str]]) -> list[list[str]]:
    """Group the leaves that serve mostly the same nodes; one stray cable joins nothing."""
    size = Counter(guid for guids in cabled.values() for guid in guids)
    shared = Counter(pair for guids in cabled.values() for pair in combinations(sorted(guids), 2))
    return _groups(size, (p for p, n in shared.items() if 2 * n > min(size[p[0]], size[p[1]])))


def _climb(tree: Tree, owner: dict[str, str], switches: Mapping[str, Any]) -> None:
    """Add a level at a time. Switches over a common child become one, so each has one parent."""
    level, height = dict(owner), 0
    while len(set(level.values())) > 1:
        height += 1
        parents: dict[str, set[str]] = defaultdict(set)
        for guid, name in level.items():
            for peer in switches.get(guid, {}).get("links", []):
                if peer not in owner:
                    parents[name].add(peer)
        groups = _groups({guid for each in parents.values() for guid in each}, parents.values())
        below = [(sorted(n for n in parents if parents[n] & set(g)), g) for g in groups]
        level = {}
        for number, (children, group) in enumerate(sorted(below), 1):
            # Not named after a spine, which may be down at the next scan.
            name = f"motley-level{height}-{number}"
            tree[name].switches = set(children)
            level.update(dict.fromkeys(group, name))
        owner.update(level)
