"""Tell the module of the same name what a host is in the present wave."""

from __future__ import annotations

from typing import Any

from ..action_utils import careful
from ..action_utils.undo import UndoingAction
from ..plugin_utils.careful import due


class ActionModule(UndoingAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        step, host = args["step"], str(self.task_vars["inventory_hostname"])
        if step == "stamp":
            stamps = due.stamps(self.variable("__discovery_result")["survey"], careful.version())
            return self.call("careful_host", stamps=stamps, **args)
        plan = self.variable("__slurm_waves")
        node, head = plan["nodes"].get(host), plan["heads"].get(host)
        daemons = list(dict.fromkeys([*(head or []), *(["slurmd"] if node else [])]))
        given = {
            "step": step,
            "phase": plan["phase"],
            "node": node,
            "directory": self.variable("slurm_config_dir"),
            "fence": plan["fence"],
        }
        if step == "check":
            tasks = self.variable("__slurm_wave_tried").get("tasks", {})
            asks = bool(node) or (head is not None and head != ["slurmdbd"])
            # A connection that is already open would hide a change that shuts out the next.
            with self._unshared():
                return self.call(
                    "careful_host",
                    daemons=daemons,
                    asks=asks,
                    task=tasks.get(node),
                    timeout=plan["timeout"],
                    **given,
                )
        if step == "begin" and plan["phase"] == "slurm":
            given["names"] = list(self.variable("__slurm_mine")["files"])
        if step == "revert":
            given["daemons"] = [name for name in daemons if name != "slurmdbd"]
            given["standby"] = host != self.group("slurm_controller")[0]
        return self.call("careful_host", **given)
