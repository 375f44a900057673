"""Render Slurm's files with the passwords that an adopted cluster's inventory leaves out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.slurm import hidden
from ..module_utils.slurm.survey import digest
from ..module_utils.values import parse_flag
from ..plugin_utils import slurm_config
from ..plugin_utils.adoption import base, hardware
from ..plugin_utils.cluster import ADOPTED, Cluster
from ..plugin_utils.rollout.ledger import Outcome
from .base import plain
from .cluster import ClusterAction


def render(
    action: ClusterAction, cluster: Cluster, options: Mapping[str, Any]
) -> slurm_config.Config:
    """The passwords come from the files on the action's host, and are in no task's result."""
    kept = base.parse(options)
    sets = {id(each): each for each in (kept.files, *kept.own.values())} if kept else {}
    names = {k for each in sets.values() for k, text in each.items() if hidden.has_stars(text)}
    if names:
        directory = action.variable("slurm_config_dir")
        found = action.call("slurm_files", directory=directory, secrets=sorted(names))
        options = {**options, "secrets": plain(found["secrets"])}
    return slurm_config.render(cluster, options)


def refuse_outdated(action: ClusterAction, cluster: Cluster, outcome: Outcome) -> None:
    """Accept no hardware that an adopted line would misdescribe. A dry run only says so."""
    kept = base.parse(action.settings((base.FILES,))) if base.note(cluster) else None
    coming = {host: parts["record"]["hardware"] for host, parts in outcome.nodes.items()}
    lines = hardware.outdated(cluster, kept, coming) if kept else []
    if lines and not action.check_mode:
        raise InputError(
            "Nothing was accepted, because the adopted slurm.conf describes the old hardware. "
            f"{' '.join(lines)} Then run this again."
        )
    outcome.result["lines"] += [f"Would be refused: {line}" for line in lines]


def is_left_alone(action: ClusterAction, host: str) -> bool:
    name = "release_as_adopted"
    return parse_flag(action.host_variable(host, name) or False, f"{host}: {name}")


def remember(action: ClusterAction, cluster: Cluster, config: slurm_config.Config) -> None:
    """Note the files before they are written. They have no mark to show whose they are."""
    if not config.adopted or action.check_mode:
        return
    noted = base.note(cluster)
    texts = {text for files in (config.files, *config.own.values()) for text in files.values()}
    added = set(map(cluster.node_name, cluster.compute)) - set(noted["nodes"].values())
    coming = base.extended(noted, digests=map(digest, texts), added=added, hosts=action.batch)
    if coming != base.extended(noted, digests=(), added=(), hosts=()):
        generation = cluster.lock["generation"]
        action.ledger("write", generation=generation, nodes={}, notes={ADOPTED: coming})
