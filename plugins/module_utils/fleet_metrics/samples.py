"""Turn the fleet's description and the nodes' live states into samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..kubernetes.names import NODE

Data = Mapping[str, Any]
Sample = tuple[str, Mapping[str, str], float]
GROUP = ("pool", "class", "release")
HELP = {
    "motley_gate_passed": "Whether a class's newest run of a gate on a release passed.",
    "motley_gate_value": "What that run measured.",
    "motley_kubernetes_up": "Whether the API server answered.",
    "motley_node_asleep": "A node that power saving has off, or is switching.",
    "motley_node_held": "A node that Motley keeps out of service, by purpose.",
    "motley_node_in_service": "Whether the scheduler gives a node work.",
    "motley_node_release_info": "The release that a node is recorded to run.",
    "motley_release_previous_info": "The release that a class's nodes came from.",
    "motley_rollout_active": "Whether a run holds the cluster's lock.",
    "motley_rollout_generation": "The number of the newest rollout.",
    "motley_rollout_last_event_timestamp_seconds": "When that rollout last recorded anything.",
    "motley_rollout_nodes": "The nodes of that rollout, by state.",
    "motley_slurm_cpus": "CPUs by state.",
    "motley_slurm_gpus": "GPUs by state.",
    "motley_slurm_jobs": "Jobs in the queue, by state.",
    "motley_slurm_nodes": "Nodes by state.",
    "motley_slurm_oldest_pending_seconds": "How long ago the oldest waiting job was submitted.",
    "motley_slurm_pending_jobs": "Waiting jobs, by reason.",
    "motley_slurm_up": "Whether slurmctld answered.",
    "motley_workload_headroom": "How many of its largest nodes a workload can lose; -1 if short.",
    "motley_workload_required": "The replicas that must keep running.",
    "motley_workload_slots": "The replicas that would fit on the nodes in service.",
}


class Live(NamedTuple):
    in_service: bool
    held_for: str | None
    asleep: bool = False


def scheduler_of(node: str) -> str:
    return "kubernetes" if node.startswith(NODE) else "slurm"


def group(node: Data) -> tuple[str, ...]:
    return tuple(node["labels"][key] for key in GROUP)


def counted(name: str, keys: tuple[str, ...], counts: Mapping[Any, float]) -> Iterator[Sample]:
    for values, count in sorted(counts.items()):
        yield name, dict(zip(keys, values)), count


def headroom(slots: Iterable[int], required: int) -> int:
    """The worst case loses the largest nodes first."""
    sizes = sorted(filter(None, slots), reverse=True)
    spare = sum(sizes) - required
    for lost, size in enumerate(sizes):
        if spare < size:
            return lost if spare >= 0 else -1
        spare -= size
    return len(sizes) if spare >= 0 else -1


def of_ledger(fleet: Data, locked: bool) -> Iterator[Sample]:
    yield from fleet["samples"]
    yield "motley_rollout_active", {}, int(locked)
    for node in fleet["nodes"].values():
        yield "motley_node_release_info", node["labels"], 1


def of_nodes(
    fleet: Data, answers: Mapping[str, Mapping[str, Live]], sizes: Mapping[str, int]
) -> Iterator[Sample]:
    """`answers` has the nodes of each scheduler that answered, and `sizes` the live counts.

    A node of a scheduler that is another host's to ask counts unless the ledger holds it.
    """
    nodes, up = fleet["nodes"], {}
    for name, node in nodes.items():
        if (scheduler := scheduler_of(name)) in answers:
            live = answers[scheduler].get(name, Live(False, None))
            up[name] = live.in_service
            yield "motley_node_in_service", node["labels"], int(live.in_service)
            if live.asleep:
                yield "motley_node_asleep", node["labels"], 1
            if live.held_for:
                yield "motley_node_held", {**node["labels"], "purpose": live.held_for}, 1
    assumed = {n: not each["held"] for n, each in nodes.items()}
    known = {n: v for n, v in assumed.items() if scheduler_of(n) not in fleet["asks"]} | up
    for workload, contract in fleet["workloads"].items():
        theirs = {
            n: each["slots"][workload] for n, each in nodes.items() if workload in each["slots"]
        }
        slots: Counter[tuple[str, ...]] = Counter()
        for name in theirs.keys() & up.keys():
            slots[(workload, *group(nodes[name]))] += theirs[name] * up[name]
        yield from counted("motley_workload_slots", ("workload", *GROUP), slots)
        required = contract.get("required", sizes.get(workload))
        if required is None or not (slots or fleet["ledger"] or "source" in contract):
            continue
        yield "motley_workload_required", {"workload": workload}, required
        # With no replica to keep there is nothing to lose, and with a silent scheduler no answer.
        if required and theirs.keys() <= known.keys() and (slots or not theirs):
            spare = headroom((count for n, count in theirs.items() if known[n]), required)
            yield "motley_workload_headroom", {"workload": workload}, spare
