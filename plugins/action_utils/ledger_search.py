"""Find the newest ledger among the hosts that answer a recovery."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

from ..module_utils import ledger_copy
from ..module_utils.errors import InputError, MotleyError
from ..plugin_utils import recovery
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.hostlist import abbreviate
from ..plugin_utils.recovery import CONTROLLER, Source
from . import remote
from .keepsakes import KeepingAction


class SearchingAction(KeepingAction):
    @cached_property
    def _looks(self) -> dict[str, dict[str, Any]]:
        results = ((h, self.host_variable(h, "__motley_look") or {}) for h in self.layout.hosts)
        return {host: result["look"] for host, result in results if "look" in result}

    @property
    def _jobs(self) -> dict[str, list[str]]:
        return {host: look["jobs"] for host, look in self._looks.items() if look["jobs"]}

    def _visit(self, hosts: list[str]) -> None:
        """Look at hosts that are in none of the cluster's groups, if they answer."""
        for host in set(hosts) & set(self.group("all")) - {*self.layout.hosts, *self._looks}:
            with suppress(MotleyError):
                self._looks[host] = {**self._on(host, "look")["look"], "jobs": []}

    def _source(self) -> Source:
        home = self.layout.state_host
        found = recovery.sources(self.layout, self._looks)
        own = next((each for each in found if each[:2] == (home, "ledger")), None)
        other = next((each for each in found if each != own), None)
        look = {"operation": "look", "path": self.copied.path, "change": other and other.head}
        knows = bool(own and other and self.call("ledger_copy", **look)["knows"])
        return recovery.choose(own, other, knows)

    def _path(self, source: Source) -> str:
        return str(ledger_copy.PATH) if source.kind == "copy" else self.copied.path

    def _read(self, source: Source) -> dict[str, Any]:
        return remote.call(self, source.host, "ledger", path=self._path(source), sealed=True)

    def _find(self) -> tuple[Source, Cluster]:
        layout = self.layout
        selected = {str(host) for host in self.task_vars["ansible_play_hosts_all"]}
        if left := set(layout.hosts) - selected:
            raise InputError(
                f"--limit leaves out {abbreviate(left)}, and every host must learn of a recovery. "
                "Run without it; hosts that are down do no harm."
            )
        self._visit([layout.state_host, *self.copied.hosts])
        for host in dict.fromkeys([self._first, layout.state_host]):
            if host not in self._looks:
                raise InputError(
                    f"{host} does not answer. Install an operating system on it, or put another "
                    "host in its place in the inventory, and run again."
                )
        source = self._source()
        found = self._read(source)
        noted = found["notes"].get(CONTROLLER, {})
        self._visit([noted[key] for key in ("host", "state_host") if key in noted])
        if (better := self._source()) != source:  # The old state host may still have the ledger.
            source, found = better, self._read(better)
        return source, Cluster(layout, self.host_variables(), self.surveys(), found)
