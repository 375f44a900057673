"""Give the module the groups and variables of the host that it runs on, delegated to or not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.values import parse_text
from ..plugin_utils.layout import GROUPS


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        host = str(self._task.delegate_to or self.task_vars["inventory_hostname"])

        def own(name: str) -> Any:
            here = host == self.task_vars["inventory_hostname"]
            return self.variable(name) if here else self.host_variable(host, name)

        backups = own("motley_slurm_backup_dir") or None
        if backups and not parse_text(backups, "motley_slurm_backup_dir").startswith("/"):
            raise InputError(f"motley_slurm_backup_dir is {backups!r}. Write an absolute path.")
        try:
            return self._call(host, args, backups, own)
        except AnsibleConnectionFailure as error:
            # As an unreachable host, a delegate would take the node that stands in for it along.
            if self._task.delegate_to:
                raise MotleyError(f"cannot be reached ({' '.join(str(error).split())})") from None
            raise

    def _call(
        self, host: str, args: dict[str, Any], backups: str | None, own: Callable[[str], Any]
    ) -> dict[str, Any]:
        return self.call(
            "slurm_version",
            **{**args, "version": args.get("version") or None},
            parts=[g.removeprefix("slurm_") for g in GROUPS if host in self.group(g)],
            directory=own("slurm_config_dir"),
            backups=backups,
            mirrors=own("motley_mirrors"),
            proxy=own("motley_proxy"),
        )
