"""Check clocks and keys, and say which host has the cluster's munge key."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..action_utils.munge import given_key
from ..module_utils.errors import InputError
from ..plugin_utils import munge_plan


class ActionModule(ClusterAction):
    _requires_connection = False

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        surveys = self.surveys()
        chosen = self.setting("munge_key_host") or None
        controllers = self.group("slurm_controller") or [chosen or self.batch[0]]
        judge = controllers[0]
        if judge not in surveys:
            raise InputError(f"{judge}: the first controller could not be reached. Bring it back.")
        munge_plan.refuse_if_rotating(surveys[judge])
        munge_plan.check_clocks(surveys, judge, bool(self.variable("__munge_after_timesync")))
        plan = munge_plan.choose_key(
            surveys,
            controllers,
            given=given_key(self),
            chosen_host=chosen,
            replace=self.flag("munge_replace_key"),
        )
        if judge not in self.batch:
            munge_plan.require_judge(surveys, judge, plan)
        self.warn(plan.warnings)
        closed = surveys[judge]["keys"].get("closed", {}).keys() & set(self.batch)
        return {
            "source": plan.source or judge,
            "judge": judge,
            "keep": plan.keep,
            "reopen": bool(closed and "slurmctld" in surveys[judge]["slurm"]["running"]),
        }
