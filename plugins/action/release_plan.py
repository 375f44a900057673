"""Say which release `site` holds each node at, and record it for nodes that had none."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..action_utils.adopted import is_left_alone
from ..action_utils.cluster import ClusterAction
from ..module_utils.fence import fence_of
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import (
    acceptance,
    holds,
    joining,
    releases,
    reports,
    revocation,
    slurm_versions,
    stacks,
)
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.recovery import CONTROLLER, DRAINS


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        cluster = self.cluster(accepting=True)
        refuse_if_locked(cluster.lock)
        stacks.check_scopes(cluster)
        here = set(self.batch) & set(cluster.surveys)
        hosts = [host for host in cluster.layout.compute if host in here]
        # No driver is loaded and no reboot taken under a technician's hands.
        hosts = [host for host in hosts if holds.why(cluster, host) != holds.REPAIR]
        settled = [host for host in hosts if not cluster.stored(host, "step")]
        held = {h: found for h in settled if (found := joining.held_release(cluster, h))}
        if args.get("record"):
            return self._record(cluster, held)
        self.copied.catch_up()
        stacks.check_parts(cluster, held)
        chosen = slurm_versions.for_site(cluster, held)
        self.warn(reports.by_message([(h, n) for h in hosts if (n := _note(cluster, h, held))]))
        self.warn(reports.by_message(reports.retired(cluster)))
        if self.variable("__motley_joins"):
            self.warn(joining.notices(cluster, self.check_mode))
        # Each stack once, since every host's task has to look through this result.
        works: list[dict[str, Any]] = []
        index = {}
        kept = {}
        emptied = self.emptied
        for host, release in held.items():
            if self._is_as_adopted(host, release, cluster.surveys[host]):
                kept[host] = True
                continue
            work = stacks.work(release["stack"], replace=cluster.surveys[host]["idle"])
            if host in emptied:
                work.update(replace=True, kernel={**work["kernel"], "held": True})
            if work not in works:
                works.append(work)
            index[host] = works.index(work)
        return {
            "stacks": works,
            "index": index,
            "noted": {k: v for k, v in cluster.notes.items() if k in (CONTROLLER, DRAINS)},
            "retired": sorted(cluster.retired),
            "as_adopted": kept,
            "fence": cluster.fence,
            "slurm": chosen,
            "new": any(
                not cluster.surveys[h]["slurm"]["installed"] for h in here - cluster.workers
            ),
        }

    def _is_as_adopted(self, host: str, release: dict[str, Any], survey: Mapping[str, Any]) -> bool:
        wanted = is_left_alone(self, host)
        return wanted and "adopted" in release and not stacks.departures(release["stack"], survey)

    def _record(self, cluster: Cluster, held: dict[str, dict[str, Any]]) -> dict[str, Any]:
        accepted = acceptance.through_variable(cluster)
        nodes = accepted.nodes
        for host in set(self.batch) & set(cluster.records):
            installed = (self.host_variable(host, "__release_slurm") or {}).get("installed")
            if installed and installed != cluster.records[host].get("slurm"):
                parts = nodes.setdefault(host, {})
                parts["record"] = {**parts.get("record", cluster.records[host]), "slurm": installed}
        events = accepted.events
        for host, release in held.items():
            if release != cluster.stored(host, "release"):
                nodes.setdefault(host, {})["release"] = release
                events.append({"host": host, "kind": "configured", "detail": release["name"]})
        # Only `site` runs the gates, so the role alone holds no node.
        found = joining.new_holds(cluster, self.operator) if self.variable("__motley_joins") else {}
        for host, hold in found.items():
            nodes.setdefault(host, {})["hold"] = hold
        events += joining.events(found)
        lock = cluster.lock
        if nodes and not self.check_mode:
            written = self.ledger(
                "write", generation=lock["generation"], nodes=nodes, events=events
            )
            lock = written["lock"]
        return {"changed": bool(nodes), "fence": fence_of(lock)}


def _note(cluster: Cluster, host: str, held: dict[str, dict[str, Any]]) -> str | None:
    if host not in held and revocation.runs(cluster, host):
        name = cluster.stored(host, "release")["name"]
        return f"its release {name} is revoked, so its packages are left alone. Run 'urgent'."
    if host not in held:
        return "in the middle of an upgrade, so its packages are left alone. Run 'upgrade'."
    target = stacks.target_of(cluster, host)
    if target is None or releases.is_at(held[host], target):
        return None
    name = held[host]["name"]
    goal = "its new definition" if name == target["name"] else target["name"]
    return f"kept at release {name}; only 'upgrade' moves a node to {goal}."
