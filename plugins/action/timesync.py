"""Tell a host's chrony where the controllers are."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..module_utils.timesync import plan
from ..plugin_utils.munge_plan import skew


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        survey = self.variable("__discovery_result")["survey"]
        wanted = survey["timesync"]["wanted"]
        heads = self._controllers()
        reference = heads.get(next(iter(self.group("slurm_controller")), ""))
        earlier = [self.host_variable(name, "__timesync_server") for name in wanted["follows"]]
        if plan.is_stranded(survey, reference):
            return {}
        given = {
            "controllers": {name: s["address"] or s["hostname"] for name, s in heads.items()},
            "guesses": {
                name: str(self.host_variable(name, "ansible_host") or name)
                for name in wanted["follows"]
            },
            # Then a sample from before this moment proves nothing.
            "moved": any(result and result.get("stepped") for result in earlier),
            "busy": plan.is_busy(survey),
            # munge's check let a wrong clock pass on the promise that it would be corrected.
            "strict": wanted["asked"] or bool(reference and skew(survey, reference)),
        }
        return self.call("timesync", wanted=wanted, given=given, **self.site, **args)

    def _controllers(self) -> dict[str, dict[str, Any]]:
        """Like `surveys`, which is too slow to call for every host."""
        others = (self.variable("__discovery_others") or {}).get("results", [])
        results = {result["item"]: result for result in others}
        for name in self.group("slurm_controller"):
            results[name] = self.host_variable(name, "__discovery_result") or results.get(name, {})
        return {name: result["survey"] for name, result in results.items() if "survey" in result}
