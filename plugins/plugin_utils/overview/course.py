"""Each workload's capacity now, during each wave, and if a blocked node were drained anyway."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from ..classes import classify
from ..contracts import parse_workloads
from ..fleet import parse_fleet
from ..planner.capacity import Capacity
from ..planner.shapes import Vector


def course(
    fleet: object, workloads: object, down: Collection[str], upgrade: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Return `{workload: {required, now, waves, blocked}}`, for each workload alone."""
    nodes = parse_fleet(fleet).values()
    contracts = parse_workloads(workloads, nodes)
    capacity = Capacity(classify(nodes), contracts)
    # The nodes that a rollout holds now are counted as the planner counts them: by their wave.
    between = capacity.up(set(down) - set(upgrade["resumed"]))

    def without(shapes: Mapping[int, int]) -> Vector:
        return tuple(count - shapes.get(shape, 0) for shape, count in enumerate(between))

    @cache
    def point(workload: int, up: Vector) -> dict[str, Any]:
        budget = capacity.alone(workload, up)
        return {key: budget[key] for key in ("slots", "short", "headroom")}

    now = capacity.up(set(down))
    drained = [() if wave.get("live") else wave["hosts"] for wave in upgrade["waves"]]
    during = [without(Counter(map(capacity.shape_of.__getitem__, hosts))) for hosts in drained]
    blocked = {capacity.shape_of[host] for group in upgrade["blocked"] for host in group["hosts"]}
    return {
        contract.name: {
            "required": contract.replicas,
            "now": point(workload, now),
            "waves": [point(workload, up) for up in during],
            "blocked": min(
                (point(workload, without({shape: 1})) for shape in sorted(blocked)),
                key=lambda found: found["slots"],
                default=None,
            ),
        }
        for workload, contract in enumerate(contracts)
    }
