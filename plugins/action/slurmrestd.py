"""Run slurmrestd, installed through the site's proxy and mirrors."""

from __future__ import annotations

from typing import Any

from ..action_utils.base import Action


class ActionModule(Action):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        config = self.variable("__slurm_config") if self.check_mode else None
        return self.call(
            "slurmrestd",
            wanted=self.variable("__discovery_result")["survey"]["slurmrestd"]["wanted"],
            pending=(config or {}).get("files", {}).get("slurm.conf"),
            **self.site,
            **args,
        )
