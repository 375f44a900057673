"""The waves that `upgrade` would take now, judged from records alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...module_utils.errors import InputError
from .. import holds, releases, revocation, stacks
from ..cluster import Cluster
from ..diskless import catalog
from ..fleet import parse_hosts
from ..hostlist import natural_key
from ..rollout.live import needs_hold
from ..rollout.options import Options
from ..rollout.plan import foresee
from ..rollout.view import State, View

Release = Mapping[str, Any]
_IDLE = {"in_service": True, "healthy": True, "held_for": None, "free_in": 0}
_HELD = {**_IDLE, "in_service": False, "held_for": "upgrade"}
_ANY_RELEASE = {"name": None, "stack": {"any": True}}


class Outlook(View):
    """A rollout's view of the cluster, made without visiting a node, and perhaps without Slurm."""

    def __init__(
        self,
        cluster: Cluster,
        states: Mapping[str, State] | None,
        options: Options,
        targets: Mapping[str, Release],
        kubernetes: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(cluster, states or {}, options, "upgrade", kubernetes)
        self.targets = targets
        self._live = states is not None
        self.held = {host for host in cluster.compute if self.is_held(host)}
        # Why each of the other nodes that are no capacity is none.
        self.out = {host: why for host in cluster.compute if (why := self._why_out(host))}

    def state(self, host: str) -> State:
        if self._live and host not in self.cluster.stand_ins:
            return super().state(host)
        return _HELD if needs_hold(self.step(host)) else _IDLE

    def target(self, host: str) -> dict[str, Any] | None:
        return dict(self.targets.get(host, _ANY_RELEASE))

    def has_arrived(self, host: str) -> bool:
        at = host in self.targets and releases.is_at(self.release(host), self.targets[host])
        return at and not self.step(host) and host not in self.held

    def _is_seen(self, host: str) -> bool:
        return True  # Its record stands for it.

    def _why_out(self, host: str) -> str:
        if hold := self.cluster.stored(host, "hold"):
            return holds.describe(hold)
        if host in self.held or host in self.cluster.stand_ins:
            return ""
        if not self.state(host)["in_service"]:
            return f"out of service: {self.describe(host)}"
        return "; ".join(self.cluster.not_as_declared(host, self.cluster.records[host]["hardware"]))


def by_reason(reasons: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    hosts: dict[str, list[str]] = {}
    for host, reason in reasons:
        hosts.setdefault(reason, []).append(host)
    return [{"hosts": sorted(names, key=natural_key), "reason": r} for r, names in hosts.items()]


def targets_of(cluster: Cluster, named: Mapping[str, tuple[object, object]]) -> dict[str, Release]:
    """Resolve each host's (motley_releases, motley_release), leaving out hosts that name none."""
    pools = {cluster.pool(host) or "" for host in cluster.listed} - {""}
    resolved: dict[tuple[int, str, str | None], Release | None] = {}
    targets: dict[str, Release] = {}
    for host in cluster.compute:
        known, name = named[host]
        key = (id(known), repr(name), cluster.pool(host))
        if key not in resolved:
            resolved[key] = _resolve(cluster, host, known, name, pools)
        if release := resolved[key]:
            target = releases.for_class(release, cluster.class_of[host])
            if host in cluster.diskless:
                target = catalog.as_image(cluster, host, target, release["digest"])
            target = stacks.for_record(
                target,
                cluster.records[host]["hardware"],
                cluster.stack(host),
                host in cluster.workers,
                host in cluster.diskless,
            )
            targets[host] = {**target, "digest": release["digest"]}
    return targets


def _resolve(
    cluster: Cluster, host: str, known: object, name: object, pools: Collection[str]
) -> Release | None:
    try:
        release = releases.resolve(known, name, cluster.pool(host))
        if release:
            releases.check_scopes(release, pools, set(cluster.class_of.values()))
    except InputError as error:
        raise InputError(f"{host}: {error}") from None
    return release


def forecast(view: Outlook, selected: Collection[str]) -> dict[str, Any]:
    """Plan for the selected hosts. With no target at all, the waves are those of any upgrade."""
    deferred = view.deferred
    done, due, left_out = [], [], {}
    for host in sorted(set(selected) - view.cluster.retired, key=natural_key):
        if host not in view.fleet:
            left_out[host] = "no record; run 'discover', or set motley_declared_hardware"
        elif view.has_arrived(host):
            done.append(host)
        elif host in deferred:
            left_out[host] = "its class is put off"
        elif host in view.out:
            left_out[host] = view.out[host]
        elif view.targets and host not in view.targets:
            left_out[host] = "motley_release is not set"
        else:
            due.append(host)
    names = {view.targets[host]["name"] for host in selected if host in view.targets}
    objections = (revocation.against(view.cluster, view.targets.get(host)) for host in selected)
    revoked = next(filter(None, objections), None)
    due = [] if revoked else due
    made = _waves(view, due)
    drained = {host for part in (*made["waves"], *made["blocked"]) for host in part["hosts"]}
    spared = [host for host in due if host not in drained and view.runs_target(host)]
    left_out.update(dict.fromkeys(spared, "the release changes nothing there, so no drain"))
    return {
        "release": ", ".join(sorted(names)) or None,
        "refused": revoked and f"The {revoked}. Name another release in motley_release.",
        **made,
        "left_out": by_reason(left_out.items()),
        "done": done,
    }


def _waves(view: Outlook, due: list[str]) -> dict[str, Any]:
    named = parse_hosts(view.options.canaries, "motley_canaries", view.cluster.layout.compute)
    down = set(view.unavailable(set(due), view.out))
    found, blocked = foresee(view, due, named, down)
    resumed = [h for h in due if h in view.held and (h not in down or view.is_suspect(h))]
    return {"waves": found, "blocked": by_reason(blocked), "resumed": resumed}
