"""Check the inventory's groups, and say where the ledger and the scheduler are."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction


class ActionModule(ClusterAction):
    _requires_connection = False
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        layout = self.layout
        control = layout.control[0] if layout.workers else None
        return {
            "state_host": layout.state_host,
            "controller": layout.head,
            "control": control,
            "diskless": bool(layout.diskless),
        }
