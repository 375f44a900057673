"""Send each node's orders to its own scheduler."""

from __future__ import annotations

from typing import Any

from ..action_utils import schedulers
from ..action_utils.cluster import ClusterAction


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        return schedulers.ask(self, **args)
