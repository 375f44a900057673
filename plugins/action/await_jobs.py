"""Wait until a node is empty, saying what for, and keeping the rollout's lock alive."""

from __future__ import annotations

import os
import time
from typing import Any

from ansible.utils.display import Display

from ..action_utils import schedulers
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import MotleyError
from ..plugin_utils.hostlist import abbreviate
from ..plugin_utils.rollout.ledger import LEASE

_SLICE = 60


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        nodes, parent = args["nodes"], os.getppid()
        deadline = time.monotonic() + int(args["timeout"])
        what = f"jobs to end on {abbreviate(nodes)}" if nodes else "the observation window to end"
        Display().display(f"motley: waiting up to {int(args['timeout']) / 60:.0f} min for {what}.")
        while (left := deadline - time.monotonic()) > 0:
            asked = {"watch": nodes, "timeout": min(_SLICE, int(left) + 1), "fence": args["fence"]}
            states = schedulers.ask(self, **asked)["states"]
            if any(node not in states or not states[node]["jobs"] for node in nodes):
                break
            # A worker outlives a killed ansible-playbook, and must not keep its lock for it.
            if os.getppid() != parent:
                raise MotleyError("ansible-playbook has gone.")
            if self.layout.state_host == self._task.delegate_to:
                self.ledger("write", generation=args["fence"]["generation"], lease=LEASE)
        return {}
