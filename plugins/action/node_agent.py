"""Carry a diskless node's sealed state to the boot servers, so that it is never a variable."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

from ..action_utils import boot, remote
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.netboot import protocol
from ..module_utils.node_agent.keeping import NO_TPM
from ..module_utils.node_agent.state import parse_paths
from ..module_utils.values import parse_flag, parse_mapping, parse_names
from ..plugin_utils.layout import netbooted
from ..plugin_utils.reports import by_message


def _options(variable: Callable[[str], Any]) -> dict[str, Any]:
    paths = parse_names(variable("node_agent_keep") or [], "node_agent_keep")
    parse_paths(paths)
    required = variable("node_agent_require_tpm")
    required = required is None or parse_flag(required, "node_agent_require_tpm")
    return {"paths": paths, "require_tpm": required}


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        step = parse_mapping(args, "node_agent", ("step",)).get("step")
        if step == "check":
            return self._check()
        return self._keep() if step == "keep" else self.call("node_agent", step=step)

    def _of(self, host: str) -> Callable[[str], Any]:
        me = str(self.task_vars["inventory_hostname"])

        def variable(name: str) -> Any:
            own, seen_here = self.host_variable(host, name), self.variable(name)
            # The play's variables and the role's defaults are in no host's own.
            shared = self.host_variable(me, name) is None
            return seen_here if own is None and shared else own

        return variable

    def _check(self) -> dict[str, Any]:
        surveys, refusals, warnings = self.surveys(), [], []
        for host in sorted(set(netbooted(self.task_vars["groups"])).intersection(self.batch)):
            found = surveys.get(host, {}).get("node_agent") or {}
            try:
                options = _options(self._of(host))
            except InputError as error:
                refusals.append((host, str(error)))
                continue
            if found.get("kind") == protocol.COMPUTE:
                if options["require_tpm"] and not found["tpm"]:
                    refusals.append((host, NO_TPM))
                if found["fault"]:
                    warnings.append((host, f"booted blank. {found['fault']}"))
        if refusals:
            raise MotleyError("\n".join(by_message(refusals)))
        self.warn(by_message(warnings))
        return {}

    def _keep(self) -> dict[str, Any]:
        host, options = str(self.task_vars["inventory_hostname"]), _options(self.variable)
        with remote.unlogged(self):
            result = self.call("node_agent", step="keep", **options)
        if result.pop("blank", False) and self.check_mode and self.variable("__motley_joins"):
            return {**result, "changed": True}  # `site` would have configured it by now.
        if blob := result.pop("blob", None):
            boot.keep(self, host, base64.b64decode(blob))
            with remote.unlogged(self):
                proof = self.call("node_agent", step="keep", **options)
            if proof["changed"]:
                raise MotleyError(
                    f"{host}: {', '.join(proof['paths'][:5])} changed while it was being kept. "
                    "Run again, and move elsewhere a file that changes all the time."
                    if proof["paths"] and proof["paths"] != result["paths"]
                    else f"{host}: the boot servers do not give it back what was just kept. "
                    "Run the playbook 'image', and check that the node reaches them."
                )
        return result
