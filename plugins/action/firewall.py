"""Change a host's firewall, and confirm that over a new connection."""

from __future__ import annotations

from typing import Any

from ..action_utils.undo import UndoingAction
from ..module_utils.firewall import host, options
from ..plugin_utils import firewall_rules


class ActionModule(UndoingAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        survey = self.variable("__discovery_result")["survey"]
        rules = firewall_rules.rules(survey, args["ports"])
        if survey["firewall"]["held"] == host.digest(rules):
            return {}
        seconds = options.undo_after(self.variable("firewall_undo_after"))
        return self.change("firewall", seconds, rules=rules, **self.site)
