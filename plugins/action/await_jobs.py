"""Wait until a node is empty, saying what for, and keeping the rollout's lock alive."""

from __future__ import annotations

import time
from typing import Any

from ansible.utils.display import Display

from ..action_utils import schedulers
from ..action_utils.cluster import ClusterAction
from ..plugin_utils.hostlist import abbreviate
from ..plugin_utils.rollout.ledger import LEASE

_SLICE = 60


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        nodes = args["nodes"]
        deadline = time.monotonic() + int(args["timeout"])
        what = f"jobs to end on {abbreviate(nodes)}" if nodes else "the observation window to end"
        Display().display(f"motley: waiting up to {int(args['timeout']) / 60:.0f} min for {what}.")
        while (left := deadline - time.monotonic()) > 0:
            asked = {"watch": nodes, "timeout": min(_SLICE, int(left) + 1), "fence": args["fence"]}
            states = schedulers.ask(self, **asked)["states"]
            if any(node not in states or not states[node]["jobs"] for node in nodes):
                break
            self.stop_if_orphaned()
            if self.layout.state_host == self._task.delegate_to:
                self.ledger("write", generation=args["fence"]["generation"], lease=LEASE)
        return {}
