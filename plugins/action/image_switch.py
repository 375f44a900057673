"""Keep diskless nodes on the images that `site`, a rollout or a repair wants them on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..action_utils import sleepers, switching
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import MotleyError
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.diskless import catalog, standing
from ..plugin_utils.diskless.switching import switch
from ..plugin_utils.reports import by_message


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        steps = {
            "sort": self._sort,
            "rescue": self._rescue,
            "change": self._change,
            "technician": self._to_technician,
            "return": self._from_technician,
        }
        return steps[args["step"]](self.cluster())

    def _sort(self, cluster: Cluster) -> dict[str, Any]:
        here = set(self.batch) & cluster.diskless
        left, failed = standing.astray(cluster, [h for h in cluster.surveys if h in here])
        self.warn(by_message(list(left.items())))
        return {"left": left, "refused": failed}

    def _rescue(self, cluster: Cluster) -> dict[str, Any]:
        """Without this, a killed run would leave a node in an image that does not boot."""
        held = cluster.lock["holder"] and cluster.lock["seconds_left"] > 0
        back = {h: digest for h, digest in standing.abandoned(cluster).items() if h in self.batch}
        if not back or (held and not self.flag("motley_takeover")):
            return {"hosts": []}
        back = {host: back[host] for host in switching.silent(self, back)}
        if back and not self.check_mode:
            errors = self._switch(back, cluster.fence, cycled=back)
            self.warn(by_message([(host, f"{text}.") for host, text in errors.items()]))
        return {"changed": bool(back), "hosts": list(back)}

    def _change(self, cluster: Cluster) -> dict[str, Any]:
        images = self.variable("__motley_step")["images"]
        running = {h: cluster.surveys.get(h, {}).get("image", {}).get("running") for h in images}
        there = [host for host in images if running[host] == images[host]]
        # Nothing is asked of an image that has just failed.
        back = [host for host in images if cluster.stored(host, "step")["state"] == "restoring"]
        try:
            fence = self.variable("__motley_rollout")["fence"]
            errors = self._switch(images, fence, there=there, cycled=back)
        except MotleyError as error:  # The ledger must still learn what became of the nodes.
            errors = dict.fromkeys(images, str(error))
        booted = [host for host in images if host not in there]
        return {"changed": bool(booted), "errors": errors, "booted": booted}

    def _to_technician(self, cluster: Cluster) -> dict[str, Any]:
        busy = self.variable("__motley_emptied")["outcome"]["busy"]
        hosts = [host for host in self.variable("__motley_repair")["names"] if host not in busy]
        if not hosts or self.check_mode:
            return {"changed": bool(hosts), "lines": []}
        images = standing.for_technician(cluster, hosts)
        changed = self._mark(cluster, hosts, technician=True)
        self._arrive(cluster, images)
        lines = by_message([(host, "runs the technician image.") for host in hosts])
        return {"changed": changed, "lines": lines}

    def _from_technician(self, cluster: Cluster) -> dict[str, Any]:
        named = [h for h in self.variable("__motley_named")["hosts"] if h in cluster.diskless]
        hosts = [h for h in named if (cluster.stored(h, "hold") or {}).get("technician")]
        if not hosts or self.check_mode:
            return {"changed": bool(hosts), "hosts": []}
        refuse_if_locked(cluster.lock)
        targets = {host: self.host_variable(host, "motley_release") for host in hosts}
        images = {h: catalog.for_work(cluster, h, name) for h, name in targets.items()}
        if lacking := [(h, "it has no image. Run 'image' first.") for h in hosts if not images[h]]:
            raise MotleyError(" ".join(by_message(lacking)))
        self._arrive(cluster, {host: digest for host, digest in images.items() if digest})
        # Last, so that a run which is killed before this starts from the top.
        self._mark(cluster, hosts, technician=False)
        return {"changed": True, "hosts": hosts}

    def _mark(self, cluster: Cluster, hosts: list[str], *, technician: bool) -> bool:
        holds = {host: cluster.stored(host, "hold") for host in hosts}
        due = [host for host in hosts if bool(holds[host].get("technician")) != technician]
        if due:
            kind = "technician image" if technician else "back from the technician image"
            self.ledger(
                "write",
                generation=cluster.lock["generation"],
                nodes={h: {"hold": {**holds[h], "technician": technician}} for h in due},
                events=[{"host": h, "kind": kind, "detail": f"by {self.operator}"} for h in due],
            )
        return bool(due)

    def _arrive(self, cluster: Cluster, images: Mapping[str, str]) -> None:
        cycled = {*sleepers.settle(self, list(images)), *switching.silent(self, images)}
        if errors := self._switch(images, cluster.fence, cycled=cycled, blank=True):
            said = by_message([(host, f"{text}.") for host, text in errors.items()])
            raise MotleyError(f"{' '.join(said)} Look at its console, and run this again.")

    def _switch(self, images: Mapping[str, str], fence: Any, **how: Any) -> dict[str, str]:
        return switch(switching.Hands(self, fence), images, timeout=switching.timeout(self), **how)
