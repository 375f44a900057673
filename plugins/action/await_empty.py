"""Drain held nodes, and wait until all are empty or the time is up. This takes no lock."""

from __future__ import annotations

import time
from typing import Any

from ansible.utils.display import Display

from ..action_utils import schedulers
from ..action_utils.cluster import ClusterAction
from ..plugin_utils.hostlist import abbreviate

_SLICE = 60


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        deadline = time.monotonic() + int(args["timeout"])
        answer, told = schedulers.ask(self, hold=args["hold"], fence=args["fence"]), None
        changed = answer["changed"]
        while True:
            busy = [node for node in args["hold"] if answer["states"].get(node, {}).get("jobs")]
            left = deadline - time.monotonic()
            if not busy or left <= 0:
                return {"changed": changed, "states": answer["states"], "busy": busy}
            self.stop_if_orphaned()
            if busy != told:
                told, where = busy, abbreviate(busy)
                Display().display(f"motley: waiting up to {left / 60:.0f} min for jobs on {where}.")
            answer = schedulers.ask(self, watch=busy, timeout=min(_SLICE, int(left) + 1))
