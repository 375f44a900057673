"""Choose the hosts to accept, then compare them with their records and take the word."""

from __future__ import annotations

from typing import Any

from ..action_utils import adopted
from ..action_utils.membership import MembershipAction
from ..module_utils.errors import InputError
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import acceptance, holds, reports
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.rollout import gating


class ActionModule(MembershipAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        cluster = self.cluster()
        if args["step"] == "record":
            return self._record(cluster, self.variable("__motley_chosen")["hosts"])
        hosts = acceptance.choose(cluster, self.variable("motley_hosts"), self.in_run)
        return {"hosts": hosts, "serving": any(cluster.stored(host, "release") for host in hosts)}

    def _record(self, cluster: Cluster, chosen: dict[str, bool]) -> dict[str, Any]:
        outcome = acceptance.decide(
            cluster, chosen, self.losses, self.operator, dry=self.check_mode
        )
        adopted.refuse_outdated(self, cluster, outcome)
        result = {**outcome.result, "hold": {}, "fence": cluster.fence}
        if self.check_mode:
            return {**result, "gates": [], "changed": bool(outcome.nodes)}
        view = self.view(cluster, self.variable("__motley_nodes"))
        held = acceptance.to_reconfigure(cluster, result["gates"], outcome)
        if not view.options.takeover or (held and outcome.events):
            refuse_if_locked(cluster.lock)
        elif cluster.lock["seconds_left"]:
            held = {}  # The dead run had come as far as the gates, which take its lock over.
        if held:
            self.require_controller(held)
            if refused := gating.refused(view, list(held)):
                raise InputError(
                    "Nothing was accepted, because changed nodes leave service until they have "
                    f"passed the gates. {' '.join(reports.by_message(list(refused.items())))} "
                    "Accept fewer at a time."
                )
            result["hold"] = {cluster.node_name(h): holds.order(hold) for h, hold in held.items()}
        return {
            **result,
            "changed": self.save(cluster, outcome),
            "lines": [*result["lines"], acceptance.verdict(outcome)],
            "outsiders": self.outsiders(cluster),
            "limit": view.options.time_limit,
        }
