"""What `accept` and `retire` share: both change the ledger, and then Slurm's files."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.rollout.ledger import Outcome
from ..plugin_utils.rollout.options import SETTINGS, parse_options
from ..plugin_utils.rollout.view import View
from .cluster import ClusterAction


class MembershipAction(ClusterAction):
    whole = True

    @property
    def in_run(self) -> set[str]:
        return {str(host) for host in self.task_vars["ansible_play_hosts_all"]}

    def view(self, cluster: Cluster, answer: Mapping[str, Any]) -> View:
        """`answer` is the scheduler's, or that of a skipped task."""
        options = parse_options(self.settings(SETTINGS))
        return View(cluster, answer.get("states", {}), options, "qualify", answer.get("kubernetes"))

    def require_controller(self, hosts: Collection[str]) -> None:
        first = self.layout.head
        if set(hosts) - set(self.layout.workers) and first not in self.in_run:
            raise InputError(
                f"slurm.conf may have to change, and --limit leaves out the controller {first}. "
                "Run without it; motley_hosts chooses the nodes."
            )

    def save(self, cluster: Cluster, outcome: Outcome) -> bool:
        if outcome.nodes and not self.check_mode:
            generation = cluster.lock["generation"]
            self.ledger("write", generation=generation, nodes=outcome.nodes, events=outcome.events)
        return bool(outcome.nodes)

    def outsiders(self, cluster: Cluster, gone: Collection[str] = ()) -> list[str]:
        """Return the hosts that get no new Slurm files. One that is new is `site`'s to set up."""
        layout = cluster.layout.slurm()
        others = set(layout.hosts) - set(layout.compute)
        new = [host for host in others if "slurm" not in (cluster.stored(host, "record") or {})]
        bare = [host for host in layout.compute if not cluster.stored(host, "release")]
        return sorted({*cluster.retired, *gone, *new, *bare} - set(layout.controllers))
