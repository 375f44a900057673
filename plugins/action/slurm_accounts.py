"""Hand the controller the inventory's accounts, which are too many to pass as a variable."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..plugin_utils import slurm_accounts


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        wanted = slurm_accounts.parse(self.settings(slurm_accounts.SETTINGS))
        return self.call("slurm_accounts", wanted=wanted, **args)
