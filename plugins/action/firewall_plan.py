"""Find Slurm's ports, and the host whose firewall changes first."""

from __future__ import annotations

from typing import Any

from ..action_utils import careful
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import InputError
from ..module_utils.firewall.host import digest
from ..plugin_utils.firewall_rules import cluster_ports, rules


class ActionModule(ClusterAction):
    _requires_connection = False

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        surveys, controllers = self.surveys(), self.group("slurm_controller")
        reached = [surveys[host] for host in controllers if host in surveys]
        applying = [h for h in careful.in_wave(self) if surveys[h]["firewall"]["applies"]]
        if controllers and not reached and any(surveys[h]["firewall"]["wanted"] for h in applying):
            raise InputError(
                f"The firewall takes Slurm's ports from a controller, and {controllers[0]} was not "
                "reached. Bring it back, or include it in the play."
            )
        ports = cluster_ports(self.setting("slurm_settings"), reached)
        changing = [
            h
            for h in applying
            if surveys[h]["firewall"]["held"] != digest(rules(surveys[h], ports))
        ]
        # Of those, one that the cluster can best do without.
        return {"ports": ports, "first": min(changing, key=controllers.__contains__, default=None)}
