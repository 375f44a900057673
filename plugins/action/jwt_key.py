"""Plan, fetch and install the JWT key. The key goes by its registered name, not as an argument."""

from __future__ import annotations

import base64
from typing import Any

from ..action_utils.cluster import ClusterAction
from ..action_utils.munge import given_key
from ..module_utils.errors import InputError
from ..module_utils.munge import fingerprint
from ..plugin_utils import jwt_plan
from ..plugin_utils.munge_plan import refuse_if_rotating


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        if args["step"] == "plan":
            return self._plan()
        directory = self.variable("slurm_config_dir")
        if args["step"] == "fetch":
            if not self._task.no_log:
                raise InputError("This task returns the JWT key. Give it 'no_log: true'.")
            if key := given_key(self, "jwt"):
                return {"jwt": base64.b64encode(key).decode()}
            return self.call("jwt_key", step="fetch", directory=directory)
        text = self.variable("__jwt_secret")["jwt"]
        return self.call("jwt_key", directory=directory, key=text, **self.site, **args)

    def _plan(self) -> dict[str, Any]:
        layout, surveys = self.layout, self.surveys()
        rest = (self.host_variable(host, "slurmrestd_enabled") for host in layout.hosts)
        if not jwt_plan.is_on(self.settings(jwt_plan.SETTINGS), rest, surveys):
            return {"hosts": []}
        first = layout.controllers[0]
        if first not in surveys:
            raise InputError(f"{first}: the first controller could not be reached. Bring it back.")
        refuse_if_rotating(surveys[first])
        owner, uid = jwt_plan.owner(surveys[first]["slurm"], self.setting("slurm_settings"))
        key = given_key(self, "jwt")
        plan = jwt_plan.choose_key(
            surveys, layout, set(self.batch), fingerprint(key) if key else None, owner
        )
        self.warn(plan.warnings)
        return {"source": plan.source, "hosts": plan.hosts, "owner": owner, "uid": uid}
