"""Bring one worker's kubelet to its stack. A token passes between two hosts, and is no variable."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..action_utils import remote
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.kubelet import checks, config, options
from ..module_utils.kubelet.part import PART
from ..module_utils.packages.repositories import merged

_SPARE_SECONDS = 600  # A token outlasts the wait by this much, for clocks that differ.


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        survey = self.variable("__discovery_result")["survey"]
        given = survey["options"][PART.key]
        wanted = PART.fit(args.get("wanted") or {}, survey)
        PART.check(wanted, given, survey)
        worker = checks.Worker(survey[PART.key], options.parse(given), True, wanted["version"])
        common = {"options": given, "fence": args.get("fence"), **self.site}
        if worker.joins:
            return self._join(worker, wanted, common)
        result = self.call("kubelet", wanted=wanted, replace=args.get("replace"), **common)
        if result.pop("started") and not self.check_mode:
            self._finish(worker, {**wanted, "version": result["version"]})
        self._mention_waiting(worker, wanted, survey["stack"].get(PART.key, {}))
        return result

    def _control(self, step: str, **args: Any) -> dict[str, Any]:
        control = self.group("kubernetes_control")
        if not control:
            raise InputError("The group kubernetes_control is empty. Add a host that has kubectl.")
        host, name = control[0], "motley_kubeconfig"
        kubeconfig = self.host_variable(host, name) or self.variable(name)
        return remote.call(self, host, "kubelet_cluster", step=step, kubeconfig=kubeconfig, **args)

    def _join(
        self, worker: checks.Worker, wanted: dict[str, Any], common: dict[str, Any]
    ) -> dict[str, Any]:
        token = options.parse_token(self.variable("kubelet_token"))
        cluster = self._control("look", joining=True, tokens=[token] if token else [])
        for fault in filter(None, cluster["faults"]):
            raise InputError(fault)
        wanted = {**wanted, "version": wanted["version"] or cluster["version"]}
        tainted = bool(self.variable("__motley_joins"))
        plan = {**cluster["plan"], "name": worker.name, "tainted": tainted}
        plan["server"] = worker.options.api_server or plan["server"]
        if not {**plan["settings"], **wanted["config"]}.get("clusterDNS"):
            self.warn(["The cluster names no DNS server for pods. Set kubelet_config.clusterDNS."])
        installed = self.call("kubelet", step="install", wanted=wanted, **common)
        life = 0 if token else worker.options.join_timeout + _SPARE_SECONDS
        made = self._control("invite", node=worker.name, taint=tainted, seconds=life).get("token")
        drop = made and made.partition(".")[0]
        try:
            with remote.unlogged(self):
                joined = self.call(
                    "kubelet", step="join", wanted=wanted, plan=plan, token=token or made, **common
                )
        except Exception:
            with suppress(MotleyError):  # It expires anyway, and the first error says more.
                self._control("finish", drop=drop)
            raise
        if not self.check_mode:
            self._finish(worker, wanted, drop)
        return merged(installed, joined)

    def _finish(
        self, worker: checks.Worker, wanted: dict[str, Any], drop: str | None = None
    ) -> None:
        name, seconds = worker.name, worker.options.join_timeout
        seen = self._control("finish", node=name, wanted=wanted, seconds=seconds, drop=drop)
        if seen["version"] != wanted["version"]:
            has = f"still reports {seen['version']}" if seen["version"] else "has not registered"
            raise MotleyError(
                f"Kubelet {wanted['version']} was started, but after {seconds} s the Node {name} "
                f"{has}. See 'journalctl -u kubelet'; if it is just slow, raise "
                "kubelet_join_timeout."
            )
        if seen["ignored"]:
            self.warn(
                [
                    f"{self.task_vars['inventory_hostname']}: the kubelet does not know "
                    f"{', '.join(seen['ignored'])}, and ignores that. Check kubelet_config."
                ]
            )

    def _mention_waiting(
        self, worker: checks.Worker, wanted: dict[str, Any], target: dict[str, Any]
    ) -> None:
        """Say so where a node is held to something else than the inventory asks for."""
        if self.variable("__motley_rollout") is not None:
            return
        asked, said = worker.options, []
        if keys := config.differing({**worker.found, "laid": wanted["config"]}, asked.config):
            said.append(
                f"the inventory changes the kubelet's {', '.join(keys)}, which needs an empty "
                "node. Run 'upgrade'."
            )
        if asked.version not in (None, wanted["version"]) and not target.get("version"):
            said.append(
                f"kubelet_version is only for new nodes, so this one keeps {wanted['version']}. "
                f"To move it, name {asked.version} in a release."
            )
        self.warn([f"{self.task_vars['inventory_hostname']}: {text}" for text in said])
