"""Decide which sleeping nodes a rollout has work for. Nothing is known of them but the ledger."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .. import holds, releases
from ..fleet import parse_hosts
from .view import View

DRY = "asleep; a real run wakes it"


class Due(NamedTuple):
    wake: list[str]
    left_out: dict[str, str]  # Those with work that the rollout could not do, and why.


def due(
    view: View,
    asleep: Collection[str],
    selected: Collection[str],
    targets: Mapping[str, Mapping[str, Any]],
) -> Due:
    """`targets` is what an upgrade wants each host on, as far as its record can say."""
    found = Due([], {})
    for host in sorted(set(asleep).intersection(selected, view.cluster.compute)):
        if _has_work(view, host, targets.get(host)):
            if why := _obstacle(view, host):
                found.left_out[host] = f"asleep, and {why}"
            else:
                found.wake.append(host)
    if view.mode != "qualify" or view.options.qualify_all:
        return found
    # One node speaks for its group, so an awake one spares the sleepers.
    named = parse_hosts(view.options.canaries, "motley_canaries", view.cluster.layout.compute)
    wake = [host for host in found.wake if host in named or view.step(host)]
    awake = set(selected).intersection(view.cluster.compute).difference(asleep)
    able = [*wake, *(host for host in awake if not _obstacle(view, host))]
    covered = {view.group(host, view.cluster.stack(host)) for host in able}
    for host in found.wake:
        if (group := view.group(host, view.cluster.stack(host))) not in covered:
            covered.add(group)
            wake.append(host)
    return found._replace(wake=wake)


def _has_work(view: View, host: str, target: Mapping[str, Any] | None) -> bool:
    if view.step(host) or view.is_held(host) or view.mode == "qualify":
        return True
    if view.mode != "upgrade":
        return False
    release = view.release(host)
    watched = view.options.observation and release.get("canary") and not release.get("observed")
    return bool(watched) or not (target and releases.is_at(release, target))


def _obstacle(view: View, host: str) -> str | None:
    if hold := view.cluster.stored(host, "hold"):
        return holds.describe(hold)
    if host in view.deferred:
        return "its class is put off"
    if not (view.state(host)["in_service"] or view.is_held(host)):
        return f"out of service: {view.describe(host)}"
    return None
