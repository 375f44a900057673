"""Hand a database host its plan, and the password that the plan leaves out."""

from __future__ import annotations

from typing import Any

from ..action_utils.cluster import ClusterAction
from ..plugin_utils.slurmdbd_plan import PASSWORD, password


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        return self.call("slurmdbd", password=password(self.setting(PASSWORD)), **self.site, **args)
