"""Judge the hosts' ports and pair them for perftest; then judge what the pairs measured."""

from __future__ import annotations

from typing import Any

from ..action_utils import careful
from ..action_utils.cluster import ClusterAction
from ..plugin_utils import rdma_gate
from ..plugin_utils.reports import by_message


class ActionModule(ClusterAction):
    _requires_connection = False

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        result = self._judge(args["plan"]) if "plan" in args else self._plan()
        self.warn(by_message(result.pop("warnings")))
        faults: dict[str, list[str]] = {}
        for host, text in result["faults"]:
            faults.setdefault(host, []).append(text)
        return {**result, "faults": faults}

    def _plan(self) -> dict[str, Any]:
        hosts, surveys = {}, self.surveys()
        for host in filter(surveys.__contains__, careful.in_wave(self)):
            survey = surveys[host]
            found = survey.get("rdma", {})
            # Check mode has not made the changes by which a host would be judged.
            if found.get("proves") and not (self.check_mode and found["changes"]):
                fresh = (self.host_variable(host, "__rdma_ports") or {}).get("status", {})
                hosts[host] = {**found, **fresh, "address": survey["address"] or survey["hostname"]}
        plan = rdma_gate.plan(hosts)
        return {**plan, "serve": {}, "call": {}} if self.check_mode else plan

    def _judge(self, plan: dict[str, Any]) -> dict[str, Any]:
        results = {
            host: self.host_variable(host, name) or {}
            for side, name in (("serve", "__rdma_served"), ("call", "__rdma_called"))
            for host in plan[side]
        }
        verdict = rdma_gate.judge(plan["call"], results)
        verdict["faults"] += [(h, text) for h, texts in plan["faults"].items() for text in texts]
        return verdict
