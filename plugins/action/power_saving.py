"""Give a controller the plan for power saving and the BMCs' credentials, which are no variable."""

from __future__ import annotations

import json
from typing import Any

from ..action_utils import bmc, remote, sleepers
from ..action_utils.cluster import ClusterAction
from ..plugin_utils.reports import by_message


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        power = self.variable("__slurm_config")["power"]
        hosts = power["plan"]["hosts"] if power["plan"] else {}
        first = self.task_vars["inventory_hostname"] == self.layout.controllers[0]
        if first and power["running"] and not self.check_mode:
            self._release(set(self.group("slurm_compute")) - set(hosts.values()))
        credentials = {node: bmc.connection(self, host) for node, host in hosts.items()}
        with remote.unlogged(self):
            return self.call(
                "power_saving",
                plan=power["plan"],
                credentials=json.dumps(credentials, sort_keys=True),
                user=power["user"],
                watches=first,
                fence=args.get("fence"),
            )

    def _release(self, hosts: set[str]) -> None:
        """Wake those that are no longer to sleep, while Slurm still can."""
        asleep = sleepers.unclaimed(sleepers.look(self, {*hosts, *self.batch}))
        failed = sleepers.wake(self, hosts.intersection(asleep))
        self.warn(by_message([(h, f"it did not wake: {state}") for h, state in failed.items()]))
