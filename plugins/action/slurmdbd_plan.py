"""Check that slurmdbd's configuration may change, and plan it for each database host."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import slurm_checks, slurm_config, slurmdbd_plan


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        cluster = self.cluster(accepting=True)
        refuse_if_locked(cluster.lock)
        slurm_checks.require_controller(cluster)
        options = self.settings([*slurm_config.SETTINGS, *slurmdbd_plan.SETTINGS])
        config = slurm_config.outline(cluster, options)
        in_run = [host for host in self.batch if host in cluster.surveys]
        return {
            "hosts": slurmdbd_plan.plan(cluster, config, options, in_run),
            "fence": cluster.fence,
        }
