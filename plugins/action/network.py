"""Change a host's interfaces, and confirm that over a new connection."""

from __future__ import annotations

from typing import Any

from ..action_utils.undo import UndoingAction
from ..module_utils.network.role import parse_manner


class ActionModule(UndoingAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        manner = parse_manner({k: self.variable(f"network_{k}") for k in ("backend", "undo_after")})
        result = self.change(
            "network", manner["undo_after"], **{"backend": manner["backend"], **args}
        )
        return {**result, "host": str(self.task_vars["inventory_hostname"])}
