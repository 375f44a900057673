"""Take one step of rotate_keys. Keys go by their registered name, so that none is an argument."""

from __future__ import annotations

import base64
from typing import Any

from ..action_utils.cluster import ClusterAction
from ..action_utils.munge import given_key
from ..module_utils.errors import InputError
from ..module_utils.ledger import ROTATION, is_rotation, refuse_if_locked
from ..module_utils.munge import fingerprint
from ..plugin_utils import jwt_plan, key_rotation


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        step = args["step"]
        if step == "open":
            return self._open()
        if step == "rejoin":  # For the role munge, outside any rotation.
            if self.check_mode:
                return {"changed": True}
            return self.call("key_rotation", facts={"present": self.batch}, **args)
        plan = self.variable("__motley_keys")
        if step == "close":
            closed = {"kind": "closed", "detail": f"Rotated: {', '.join(plan['rotated']) or '-'}."}
            self.ledger("write", generation=plan["fence"]["generation"], events=[closed], lease=0)
            return {}
        if step == "draw":
            return self._draw(plan)
        drawn = self.variable("__jwt_secret")
        return self.call(
            "key_rotation",
            step=step,
            directory=self.variable("slurm_config_dir"),
            secrets={"munge": drawn["munge"]} if step == "stage" else None,
            facts=self._facts(step, plan, drawn["rotation"]),
            fence=plan["fence"],
        )

    def _given(self, names: list[str]) -> dict[str, bytes]:
        return {name: key for name in names if (key := given_key(self, name))}

    def _open(self) -> dict[str, Any]:
        cluster = self.cluster()
        # A rotation may always be taken over by another: the fence stops the earlier one.
        takeover = is_rotation(cluster.lock["holder"]) or self.flag("motley_takeover")
        if not takeover:
            refuse_if_locked(cluster.lock)
        plan = key_rotation.plan(
            cluster,
            {str(host) for host in self.task_vars["ansible_play_hosts_all"]},
            self.setting(key_rotation.VARIABLE),
            {name: fingerprint(key) for name, key in self._given(["munge", "jwt"]).items()},
            self.flag("slurm_risk_jobs"),
        )
        self.warn(plan.pop("warnings"))
        primary = cluster.surveys[cluster.layout.controllers[0]]["slurm"]
        plan["owner"], plan["uid"] = jwt_plan.owner(primary, None)
        if plan["due"] and not self.check_mode:
            plan["fence"] = self.acquire(cluster, ROTATION, takeover=takeover)
        return {**plan, "changed": plan["due"]}

    def _draw(self, plan: dict[str, Any]) -> dict[str, Any]:
        if not self._task.no_log:
            raise InputError("This task returns the keys. Give it 'no_log: true'.")
        given = {n: base64.b64encode(key).decode() for n, key in self._given(plan["given"]).items()}
        facts = {key: plan[key] for key in ("names", "renew")}
        drawn = self.call(
            "key_rotation",
            step="draw",
            directory=self.variable("slurm_config_dir"),
            secrets=given,
            facts={**facts, "generation": plan["fence"]["generation"]},
            fence=plan["fence"],
        )
        return {**drawn, **given}

    def _facts(self, step: str, plan: dict[str, Any], rotation: dict[str, Any]) -> dict[str, Any]:
        host = str(self._task.delegate_to or self.task_vars["inventory_hostname"])
        facts = {
            "id": rotation["id"],
            "fingerprint": rotation["keys"]["munge"],
            "first": host == self.group("slurm_controller")[0],
            "hold": rotation["pause"] and host in plan["nodes"],
        }
        if step in ("guard", "stop", "reopen"):
            here, nodes = set(self.batch) & set(plan["hosts"]), plan["nodes"]
            facts.update(
                missing={h: n for h, n in nodes.items() if h not in here and rotation["pause"]},
                present=[each for each in nodes if each in here],
                backups=[name for each, name in plan["backups"].items() if each not in here],
                risk=self.flag("slurm_risk_jobs"),
            )
        return facts
