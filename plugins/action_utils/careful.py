"""What `site`'s waves add to the checks that run anyway, at the cost of no round trip."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..plugin_utils.careful import due
from ..plugin_utils.careful.options import SETTINGS, Options, parse_options
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.reports import by_message
from ..plugin_utils.slurm_config import Config
from ..plugin_utils.stacks import is_in_service
from .adopted import is_left_alone
from .cluster import ClusterAction


@cache
def version() -> str:
    """Tell Motley's versions apart: another may write other files from the same variables."""
    root = Path(__file__).resolve().parents[2]
    known = filter(Path.is_file, [root / "MANIFEST.json", root / "galaxy.yml"])
    return hashlib.sha256(b"".join(map(Path.read_bytes, known))).hexdigest()


def options(action: ClusterAction) -> Options:
    return parse_options(action.settings(SETTINGS), action.whole_layout)


def hosts(action: ClusterAction, surveys: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    in_run = [host for host in action.batch if host in surveys]
    found = due.leftovers(action.layout, surveys, in_run, "hosts")
    if options(action).careful:
        settings = action.setting("slurm_settings")
        kept = [h for h in in_run if not surveys[h]["site"]["stamps"] and is_left_alone(action, h)]
        found = due.hosts(action.layout, surveys, in_run, settings, version(), kept)
        action.warn(found.pop("warnings", []))
    stale = [h for h in in_run if due.stamps(surveys[h], version()) != surveys[h]["site"]["stamps"]]
    return {**found, "stale": dict.fromkeys(stale, True)}


def workers(action: ClusterAction, surveys: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """There are no waves for workers, so the host roles change only those that run no pods."""
    hosts, careful = [host for host in action.batch if host in surveys], options(action).careful
    serving = {host for host in hosts if is_in_service(surveys[host])}.difference(action.emptied)
    free = [host for host in hosts if not (careful and host in serving)]
    waiting = {h: due.host_roles(surveys[h], version()) for h in set(hosts) - set(free)}
    remedy = "To change them under their pods, run with --limit and -e motley_careful=false."
    action.warn(
        by_message(
            [
                (
                    host,
                    f"in service, so left without its new settings of {', '.join(roles)}. {remedy}",
                )
                for host, roles in waiting.items()
                if roles
            ]
        )
    )
    stale = [h for h in free if due.stamps(surveys[h], version()) != surveys[h]["site"]["stamps"]]
    return {"open": dict.fromkeys(free, True), "stale": dict.fromkeys(stale, True)}


def slurm(
    action: ClusterAction,
    cluster: Cluster,
    config: Config,
    scripts: Sequence[Mapping[str, Any]],
    conf_server: str,
) -> dict[str, Any]:
    in_run = [host for host in action.batch if host in cluster.surveys]
    if not options(action).careful:
        return due.leftovers(cluster.layout, cluster.surveys, in_run, "slurm")
    return due.slurm(cluster.layout, cluster.surveys, in_run, config, scripts, bool(conf_server))


def in_wave(action: ClusterAction) -> list[str]:
    """Return the hosts that run the present task: the wave's, or outside a wave all."""
    index = action.variable("__slurm_wave_at")
    if index is None:
        return action.batch
    wave_of = action.variable("__slurm_waves")["wave_of"]
    return [host for host in action.batch if wave_of.get(host) == index]


def ahead(action: ClusterAction) -> set[str]:
    """Return the hosts that the present wave's change has yet to reach."""
    index = action.variable("__slurm_wave_at")
    if index is None:
        return set()
    plan = action.variable("__slurm_waves")
    return {host for host in plan["due"] if plan["wave_of"].get(host, index + 1) > index}
