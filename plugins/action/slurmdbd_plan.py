"""Check that accounting may change, and plan it for the database hosts and the controller."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import (
    slurm_accounting,
    slurm_accounts,
    slurm_checks,
    slurm_config,
    slurmdbd_plan,
)


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        if not self.layout.database and not any(self.settings(slurm_accounts.SETTINGS).values()):
            return {}
        cluster = self.cluster(accepting=True)
        refuse_if_locked(cluster.lock)
        slurm_checks.require_controller(cluster)
        options = self.settings(
            [*slurm_config.SETTINGS, *slurmdbd_plan.SETTINGS, "slurm_risk_jobs", "slurm_config_dir"]
        )
        config = slurm_config.outline(cluster, options)
        in_run = [host for host in self.batch if host in cluster.surveys]
        controller = cluster.layout.controllers[0]
        running = cluster.surveys[controller]["slurm"]["cluster"]
        accounts = slurm_accounting.setup(config.settings, running, options)
        result: dict[str, Any] = {"fence": cluster.fence}
        if self.layout.database and not args.get("accounts_only"):
            result["hosts"] = slurmdbd_plan.plan(cluster, config, options, in_run)
        if accounts and controller in in_run:
            self.warn(accounts.pop("warnings"))
            result["accounts"] = accounts
        return result
