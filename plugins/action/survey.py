"""Visit a host once for all that the checks need, and time its clock on the way."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from ..action_utils.base import Action, plain
from ..module_utils.errors import InputError
from ..module_utils.host_role import HostRole
from ..module_utils.host_roles import HOST_ROLES
from ..module_utils.packages import site
from ..module_utils.part import Part
from ..module_utils.parts import PARTS
from ..module_utils.values import parse_text
from ..plugin_utils import releases, slurm_versions
from ..plugin_utils.classes import hardware_classes
from ..plugin_utils.layout import netbooted

_CENTRAL = ("controller", "database")


class ActionModule(Action):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        host = str(self._task.delegate_to or self.task_vars["inventory_hostname"])
        delegated = host != self.task_vars["inventory_hostname"]
        groups = self.task_vars["groups"]
        software = args.get("software", True)
        given = self.site
        diskless = host in netbooted(groups)
        target: dict[str, Any] = {"release": None, "stack": {}, "options": {}}
        wishes: dict[str, dict[str, Any]] = {}
        if software and not delegated:
            wishes = {role.key: self._wishes(role, host) for role in HOST_ROLES}
            worker = host in groups.get("kubernetes_worker", [])
            target.update(self._target(worker or host in groups.get("slurm_compute", []), given))
            common = self._of_worker(host) if worker else {"diskless": True} if diskless else {}
            target["options"] = {part.key: {**self._options(part), **common} for part in PARTS}
        offers = bool(args.get("offers")) and not diskless
        began = time.time()
        result = self.call(
            "survey",
            address=plain(self.task_vars["hostvars"][host].get("ansible_host", host)),
            accelerators=self.variable("motley_accelerators"),
            software=software,
            controller=host in groups.get("slurm_controller", []),
            slurm_dir=self.variable("slurm_config_dir"),
            stack=target["stack"] or None,
            offers=offers,
            settings=target["options"],
            wishes={key: each["wanted"] for key, each in wishes.items()},
            **(given if offers else {}),
        )
        survey = {**plain(result["survey"]), **target}
        if diskless:  # It installs nothing.
            survey["not_offered"] = {"target": [], "current": []}
        for key, each in wishes.items():
            survey[key].update(each)
        if software:
            self._add_slurm(survey, host, delegated)
            now = survey.pop("time")
            survey["clock"] = [now - time.time(), now - began]
        facts = dict(result.get("ansible_facts", {}))
        if not delegated:
            facts["motley_hardware"] = survey["hardware"]
        return {**result, "survey": survey, "ansible_facts": {} if delegated else facts}

    def _add_slurm(self, survey: dict[str, Any], host: str, delegated: bool) -> None:
        groups, found = self.task_vars["groups"], survey["slurm"]
        found["central"] = any(host in groups.get(f"slurm_{g}", []) for g in _CENTRAL)
        named, nodes = slurm_versions.of(survey["stack"]), groups.get("slurm_compute")
        if nodes and not delegated and self.variable("motley_releases") is None:
            # The releases may be set for the compute nodes alone, which report any mistake.
            theirs = self.task_vars["hostvars"][nodes[0]]
            known, name = (plain(theirs.get(f"motley_{key}")) for key in ("releases", "release"))
            with suppress(InputError):
                named = slurm_versions.of((releases.resolve(known, name, None) or {}).get("stack"))
        found["named"] = named
        if named and not found["installed"]:
            found["version"] = named

    def _of_worker(self, host: str) -> dict[str, Any]:
        """`foreign` is what the GPU Operator, or somebody else, looks after on this node."""
        foreign = (self.variable("__motley_workers") or {}).get("foreign", {}).get(host)
        return {"worker": True, **({"foreign": foreign} if foreign else {})}

    def _options(self, part: Part | HostRole) -> dict[str, Any]:
        values = {name: self.variable(f"{part.key}_{name}") for name in part.options}
        return {name: value for name, value in values.items() if value is not None}

    def _wishes(self, role: HostRole, host: str) -> dict[str, Any]:
        borrowed = {name: self.variable(name) for name in role.borrows}
        options = {**self._options(role), **{k: v for k, v in borrowed.items() if v is not None}}
        if role.locates and options.get("enabled", role.locates_unasked):
            groups, hostvars = self.task_vars["groups"], self.task_vars["hostvars"]
            names = [host, *(name for group in role.locates for name in groups.get(group, []))]
            options["addresses"] = {n: plain(hostvars[n].get("ansible_host", n)) for n in names}
        try:
            return {"wanted": role.parse(options, host, self.task_vars["groups"])}
        except InputError as error:
            # Failing here would stop only this host, and the others would go on to change.
            return {"wanted": None, "error": str(error)}

    def _class(self, pool: str | None) -> str:
        table = self.variable("motley_accelerators")
        found = self.call("survey", software=False, accelerators=table)
        hardware = plain(found["survey"]["hardware"])
        return next(iter(hardware_classes({"host": {"hardware": hardware, "pool": pool}})))

    def _target(self, compute: bool, given: site.Site) -> dict[str, Any]:
        known, pool = self.variable("motley_releases"), self.variable("motley_pool")
        try:
            site.check(given)
            if known is None and not compute:
                return {}
            pool = None if pool is None else parse_text(pool, "motley_pool")
            release = releases.resolve(known, self.variable("motley_release"), pool)
        except InputError as error:
            # Failing here would stop only this host, and the others would go on to change.
            return {"release_error": str(error)}
        if release is None:
            return {}
        class_name = self._class(pool) if release["by_class"] else None
        return {"release": release, "stack": releases.for_class(release, class_name)["stack"]}
