"""Write topology.conf from the inventory's switches, or from a scan of the fabric."""

from __future__ import annotations

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.slurm import conf
from ..module_utils.values import parse_flag, parse_mapping, parse_names, parse_text, suggest
from .cluster import Cluster
from .hostlist import abbreviate, compress, expand, natural_key
from .slurm_fabric import LONGEST_NAME, Switch, Tree, fold

SETTINGS = (
    "slurm_switches",
    "slurm_separate_islands",
    "slurm_ibnetdiscover_file",
    "slurm_ibnetdiscover_host",
)
_PLUGIN = "topology/tree"
_UNPLACED = "motley-unplaced"
_ROOT = "motley-root"
_DEEPEST = 16  # Slurm gives up on a tree of some 20 levels.


class Topology(NamedTuple):
    lines: list[str]  # Empty without switches.
    warnings: list[str]

    @property
    def keys(self) -> dict[str, str]:
        return {"TopologyPlugin": _PLUGIN} if self.lines else {}


def source(options: Mapping[str, Any]) -> str | None:
    """Return the variable that describes the network."""
    names = ("slurm_switches", "slurm_ibnetdiscover_file", "slurm_ibnetdiscover_host")
    given = [name for name in names if options.get(name)]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each describe the network. Keep one.")
    return given[0] if given else None


def render(cluster: Cluster, options: Mapping[str, Any]) -> Topology:
    """`options["fabric"]` is the parsed scan, or {"error": why there is none}."""
    what = source(options)
    own = {
        host: _name(value, f"{host}: slurm_switch")
        for host in cluster.layout.compute
        if (value := cluster.variables[host].get("slurm_switch")) not in (None, "")
    }
    if not what and not own:
        return Topology([], [])
    _refuse_other_plugin(options.get("slurm_settings"))
    extra = _extra_nodes(options.get("slurm_extra_lines"))
    nodes = {*map(cluster.node_name, cluster.compute), *extra}
    warnings: list[str] = []
    if what in (None, "slurm_switches"):
        tree = _declared(options.get("slurm_switches"), cluster, own, extra)
        remedy = "Set slurm_switch for them."
    else:
        scan = options.get("fabric") or {"error": "No scan was given."}
        tree = _scanned(cluster, scan, extra, warnings)
        if not tree:
            return Topology([], warnings)
        for switch in tree.values():
            switch.nodes -= set(map(cluster.node_name, own))
        remedy = "Have rdma-ndd name their adapters, or set slurm_switch for them."
    for host, name in own.items():
        tree.setdefault(name, Switch()).nodes.add(cluster.node_name(host))
    tree = _pruned(tree, nodes)
    if unplaced := nodes.difference(*(switch.nodes for switch in tree.values())):
        warnings.append(
            f"{compress(unplaced)}: on no switch, so topology.conf has them on {_UNPLACED}. "
            + remedy
        )
    children = {child for switch in tree.values() for child in switch.switches}
    tops = set(tree) - children
    apart = parse_flag(options.get("slurm_separate_islands") or False, "slurm_separate_islands")
    # Slurm starts a job only on nodes that are all under one switch.
    islands = not any(_reach(tree, top) >= nodes - unplaced for top in tops)
    if tops and islands and not apart and what == "slurm_switches":
        warnings.append(
            f"slurm_switches has no switch over all of {abbreviate(tops)}, so {_ROOT} joins them. "
            "Add one, or set slurm_separate_islands if no job may span them."
        )
    if unplaced:
        tree[_UNPLACED] = Switch(unplaced)
        tops.add(_UNPLACED)
    if (islands or unplaced) and len(tops) > 1 and not apart:
        tree[_ROOT] = Switch(switches=tops)
    return Topology(_lines(tree), warnings)


def _refuse_other_plugin(settings: object) -> None:
    for key, value in parse_mapping(settings, "slurm_settings").items():
        if str(key).strip().lower() == "topologyplugin" and str(value).strip().lower() != _PLUGIN:
            raise InputError(
                f"slurm_settings.{key} is {value!r}, but the inventory's switches need {_PLUGIN}. "
                "Remove that key, or the switches."
            )


def _extra_nodes(given: object) -> set[str]:
    lines = conf.parse("\n".join(parse_names(given, "slurm_extra_lines")))
    defining = [line for line in lines if next(iter(line)) == "nodename"]
    return {node for line in conf.named(defining, "nodename") for node in expand(line["nodename"])}


def _name(value: object, what: str) -> str:
    name = parse_text(value, what)
    fits = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name) and len(name) <= LONGEST_NAME
    if not fits or re.search(r"^motley-|\d{10}$", name):
        raise InputError(
            f"{what} is {value!r}, which cannot name a switch. Use up to {LONGEST_NAME} letters, "
            "digits, '-', '_' and '.', without 'motley-' in front or ten digits at the end."
        )
    return name


def _listed(value: object, what: str) -> list[str]:
    texts = parse_names(value, what)
    try:
        return [name for text in texts for name in expand(text)]
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def _declared(given: object, cluster: Cluster, own: Mapping[str, str], extra: set[str]) -> Tree:
    known = {host: cluster.node_name(host) for host in cluster.listed}
    known |= {name: name for name in (*known.values(), *extra)}
    tree: Tree = {}
    for key, value in parse_mapping(given, "slurm_switches").items():
        name = _name(key, "A key of slurm_switches")
        what = f"slurm_switches.{name}"
        entry = parse_mapping(value, what, ("nodes", "switches"))
        switch = tree.setdefault(name, Switch())
        switch.switches.update(_listed(entry.get("switches"), f"{what}.switches"))
        for node in _listed(entry.get("nodes"), f"{what}.nodes"):
            if node not in known:
                raise InputError(
                    f"{what}.nodes names {node!r}, which is not in the group slurm_compute."
                    f"{suggest(node, known)} Correct or remove it."
                )
            switch.nodes.add(known[node])
    defined = {*tree, *own.values()}
    mentioned = set(tree).union(*(switch.switches for switch in tree.values()))
    for host, name in own.items():
        if tree and name not in mentioned:
            raise InputError(
                f"{host}: slurm_switch is {name!r}, which slurm_switches does not mention."
                f"{suggest(name, mentioned)} Correct it, or add it there."
            )
    for name, switch in tree.items():
        if unknown := sorted(switch.switches - defined):
            raise InputError(
                f"slurm_switches.{name}.switches names {unknown[0]!r}, which is neither a key of "
                f"slurm_switches nor a node's slurm_switch.{suggest(unknown[0], defined)} "
                "Correct or remove it."
            )
    return tree


def _scanned(
    cluster: Cluster, scan: Mapping[str, Any], extra: set[str], warnings: list[str]
) -> Tree:
    primary = cluster.surveys[cluster.layout.controllers[0]]["slurm"]
    last = _read(primary["cluster"].get("topology") or "")
    if "error" in scan:
        outcome = "keeps its switches" if last else "is not written until a later run"
        warnings.append(f"The fabric was not scanned, so topology.conf {outcome}. {scan['error']}")
        return last
    aliases = {name: [name] for name in extra}
    for host in cluster.compute:
        name = cluster.node_name(host)
        aliases[name] = [cluster.records[host]["hostname"], name]
    return fold(scan, aliases, last) or {_UNPLACED: Switch()}


def _read(text: str) -> Tree:
    """Read back a file of Motley's, less the switches that `render` adds last."""
    lines = re.findall(r"^SwitchName=(\S+) (Nodes|Switches)=(\S+)(?: # (\S+))?$", text, re.M)
    return {
        name: Switch(set(expand(members)), guids=guids.split(",") if guids else [])
        if kind == "Nodes"
        else Switch(switches=set(members.split(",")))
        for name, kind, members, guids in lines
        if text.startswith(conf.MARK) and name not in (_ROOT, _UNPLACED)
    }


def _pruned(tree: Tree, nodes: set[str]) -> Tree:
    """Leave out what Slurm would die of: nodes that slurm.conf lacks, and empty switches."""
    try:
        order = list(TopologicalSorter({k: v.switches for k, v in tree.items()}).static_order())
    except CycleError as error:
        raise InputError(
            f"slurm_switches has the cycle {' > '.join(reversed(error.args[1]))}. "
            "List under each switch only those below it."
        ) from None
    kept: Tree = {}
    depth: dict[str, int] = {}
    for name in order:
        old = tree.get(name, Switch())
        new = Switch(old.nodes & nodes, old.switches & kept.keys(), old.guids)
        depth[name] = 1 + max((depth[child] for child in new.switches), default=0)
        if depth[name] > _DEEPEST:
            raise InputError(f"{name} is over {_DEEPEST} levels of switches. Leave some out.")
        if new.nodes and new.switches:  # Slurm takes one or the other.
            kept[f"motley-{name}"] = Switch(new.nodes)
            new = Switch(switches={*new.switches, f"motley-{name}"})
        if new.nodes or new.switches:
            kept[name] = new
    return kept


def _reach(tree: Tree, top: str) -> set[str]:
    level, nodes = {top}, set[str]()
    while level:
        nodes.update(*(tree[name].nodes for name in level))
        level = {child for name in level for child in tree[name].switches}
    return nodes


def _lines(tree: Tree) -> list[str]:
    lines = []
    for name in sorted(tree, key=lambda name: (not tree[name].nodes, natural_key(name))):
        switch = tree[name]
        if switch.nodes:
            # The next scan learns from this where a node that it misses was cabled.
            note = f" # {','.join(switch.guids)}" if switch.guids else ""
            lines.append(f"SwitchName={name} Nodes={compress(switch.nodes)}{note}")
        else:
            children = ",".join(sorted(switch.switches, key=natural_key))
            lines.append(f"SwitchName={name} Switches={children}")
    return lines
