"""Refuse, for all workers at once and before any change, what would keep one from its cluster."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from ..action_utils import remote
from ..action_utils.cluster import ClusterAction
from ..module_utils.container_runtime import mirrors
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.kubelet import checks, options
from ..module_utils.kubelet.part import PART
from ..plugin_utils.reports import by_message

_Faults = Iterator[tuple[str, str]]


class ActionModule(ClusterAction):
    _requires_connection = False

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        surveys, listed = self.surveys(), set(self.group("kubernetes_worker"))
        alone = self.variable("__kubelet_alone")
        hosts = [host for host in self.batch if host in surveys and (alone or host in listed)]
        if not hosts:
            return {}
        workers, tokens, refused = {}, {}, []
        for host in hosts:
            try:
                workers[host] = self._worker(host, surveys[host])
                if workers[host].joins:
                    tokens[host] = options.parse_token(self._secret(host, "kubelet_token"))
                mirrors.parse(self._secret(host, "container_runtime_mirrors"))
            except MotleyError as error:
                refused.append((host, str(error)))
        if not refused:
            refused += self._faults(workers, tokens, listed - set(hosts))
        if refused:
            raise InputError(" ".join(by_message(refused)))
        return {}

    @cached_property
    def _held(self) -> dict[str, Any]:
        """The stacks that `site` holds nodes at. An upgrade or the role alone has the target."""
        moves = self.variable("__kubelet_upgrading") or self.variable("__kubelet_alone")
        return {} if moves else self.variable("__release_plan") or {}

    def _secret(self, host: str, name: str) -> Any:
        """Return a variable that the survey does not carry. The play's outranks the inventory's."""
        seen = self.variable(name)
        mine = self.host_variable(str(self.task_vars["inventory_hostname"]), name)
        return seen if seen and seen != mine else self.host_variable(host, name)

    def _worker(self, host: str, survey: Mapping[str, Any]) -> checks.Worker:
        given, found = survey["options"][PART.key], survey[PART.key]
        parsed, managed = options.parse(given), options.is_managed(given)
        if not managed:
            return checks.Worker(found, parsed, managed, found["version"])
        wanted = survey["stack"].get(PART.key, {})
        if plan := self._held:
            index = plan["index"].get(host)
            wanted = {} if index is None else plan["stacks"][index].get(PART.key, {})
        wanted = PART.fit(wanted, survey)
        PART.check(wanted, given, survey)
        return checks.Worker(found, parsed, managed, wanted["version"])

    def _faults(
        self, workers: dict[str, checks.Worker], tokens: dict[str, str | None], absent: set[str]
    ) -> _Faults:
        control = self.group("kubernetes_control")
        if not control:
            raise InputError("The group kubernetes_control is empty. Add a host that has kubectl.")
        distinct = sorted(set(filter(None, tokens.values())))
        cluster = remote.call(
            self,
            control[0],
            "kubelet_cluster",
            step="look",
            kubeconfig=self.setting("motley_kubeconfig"),
            nodes=True,
            joining=bool(tokens),
            tokens=distinct,
        )
        named = {host: self.host_variable(host, "kubelet_node_name") for host in absent}
        others = {host: str(name).strip().lower() for host, name in named.items() if name}
        yield from checks.faults(workers, others, cluster["version"], cluster["nodes"])
        judged = dict(zip(distinct, cluster["faults"]))
        for host, token in tokens.items():
            if token and judged[token]:
                yield host, judged[token]
            plan = {**cluster["plan"]}
            plan["server"] = workers[host].options.api_server or plan["server"]
            if fault := remote.call(self, host, "kubelet", step="probe", plan=plan)["fault"]:
                yield host, fault
