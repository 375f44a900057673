"""Put what discovery found into the ledger, and describe the fleet."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..plugin_utils import acceptance, reports
from ..plugin_utils.classes import hardware_classes


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        cluster = self.cluster(accepting=True)
        lines = reports.classes(cluster)
        outcome = acceptance.through_variable(cluster)
        unsaved = outcome.nodes
        if unsaved and not self.check_mode:
            events = [{"host": host, "kind": "recorded"} for host in unsaved]
            events += outcome.events
            self.ledger(
                "write", generation=cluster.lock["generation"], nodes=unsaved, events=events
            )
        classes = {name: len(c["hosts"]) for name, c in hardware_classes(cluster.fleet()).items()}
        return {"changed": bool(unsaved), "lines": lines, "classes": classes}
