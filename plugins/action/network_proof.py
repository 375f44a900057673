"""Choose each interface's peers, and have the host prove its links."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..action_utils import careful
from ..action_utils.cluster import ClusterAction
from ..module_utils import subnets
from ..module_utils.errors import InputError
from ..module_utils.network import proof
from ..module_utils.network.spec import Interface, parse_interfaces

# Hosts outside the run may be down or not yet configured, so there are some to spare.
_CANDIDATES = 4


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        interfaces = list(filter(proof.is_needed, args["interfaces"]))
        if self.check_mode or not interfaces:
            return {"skipped": True, "msg": "Links are proven only once they are configured."}
        me, peers = str(self.task_vars["inventory_hostname"]), {}
        for each in filter(proof.has_mtu_to_prove, interfaces):
            found = [{"host": None, "address": text, "sure": True} for text in each["peers"]]
            for own in each["addresses"]:
                found += islice(
                    self._neighbours(me, own, args.get("owner", "network")), _CANDIDATES
                )
            peers[each["name"]] = found
        return self.call("network_proof", host=me, interfaces=interfaces, peers=peers)

    def _neighbours(self, me: str, own: str, owner: str) -> Iterator[dict[str, Any]]:
        """Go round the inventory from this host on, so that every host is some other's peer."""
        running = self.batch
        at, known = running.index(me), set(running)
        others = [host for host in self.group("all") if host not in known]
        unchanged = careful.ahead(self)
        for host in [*running[at + 1 :], *running[:at], *others]:
            if host in unchanged:
                continue
            for each in self._interfaces(host, owner):
                for text in each["addresses"]:
                    if subnets.within(text, [own]):
                        yield {"host": host, "address": text.split("/")[0], "sure": host in known}

    def _interfaces(self, host: str, owner: str) -> list[Interface]:
        survey = (self.host_variable(host, "__discovery_result") or {}).get("survey")
        if survey:
            return list((survey[owner]["wanted"] or {}).get("interfaces", []))
        with suppress(InputError):  # It is refused when that host's turn comes.
            if owner == "network":
                return parse_interfaces(self.host_variable(host, "network_interfaces"), host)
        return []
