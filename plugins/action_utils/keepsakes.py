"""Note in the ledger what only the first controller has, so that it can be rebuilt."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..plugin_utils import jwt_plan
from ..plugin_utils.layout import Layout
from ..plugin_utils.recovery import CONTROLLER, DRAINS, KEEPSAKES
from . import remote
from .cluster import ClusterAction


class KeepingAction(ClusterAction):
    @cached_property
    def layout(self) -> Layout:
        """Slurm's hosts keep the ledger and its copy, if there are any."""
        return self.whole_layout.slurm() if self.whole_layout.controllers else self.whole_layout

    @property
    def _first(self) -> str:
        return self.layout.head

    def _on(self, host: str, step: str, fence: object = None, **facts: Any) -> dict[str, Any]:
        directory = self.variable("slurm_config_dir") or self.host_variable(
            host, "slurm_config_dir"
        )
        where = {"directory": directory or None, "path": self.copied.path}
        return remote.call(self, host, "recovery", step=step, facts=facts, fence=fence, **where)

    def _keep(self) -> dict[str, Any]:
        """Put into the ledger what only the first controller has, if that may have changed."""
        noted = (self.variable("__release_plan") or {}).get("noted")
        seen = self.surveys().get(self._first, {}).get("keepsakes")
        rewritten = (self.variable("__jwt_plan") or {}).get("hosts") or any(
            (self.variable(name) or {}).get(key)
            for name, key in (("__slurm_accounts_check", "due"), ("__munge_plan", "reopen"))
        )
        due = self._unnoted(noted, seen) if noted is not None and seen else {CONTROLLER: None}
        if self.check_mode or not (due or rewritten):
            return {"changed": bool(noted) and CONTROLLER in due}
        return {"changed": self._note_controller(self.ledger("read", hosts=[]), {})}

    def _unnoted(self, notes: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
        alone = len(jwt_plan.holders(self.layout)) == 1
        given = any(self.settings(("jwt_key", "jwt_key_file")).values())
        now = {
            CONTROLLER: {
                "host": self._first,
                "state_host": self.layout.state_host,
                "notes": summary["notes"],
                "jwt": summary["jwt"],
                "escrow": bool(summary["jwt"]) and alone and not given,
            },
            DRAINS: summary["drains"],
        }
        return {k: v for k, v in now.items() if v is not None and v != notes.get(k, {})}

    def _note_controller(self, found: dict[str, Any], more: dict[str, Any]) -> bool:
        had = self._on(self._first, "keepsakes")
        notes = self._unnoted(found["notes"], had["summary"])
        if CONTROLLER in notes:
            key = had["kept"]["jwt"] if notes[CONTROLLER]["escrow"] else None
            notes[KEEPSAKES] = {**had["kept"], "jwt": key}
        if notes or more:
            self.ledger("write", generation=found["lock"]["generation"], notes={**notes, **more})
        return CONTROLLER in notes
