"""Slurm's nodes and queue, in four requests whatever the cluster's size."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ..command import run
from ..scheduler import NodeState
from ..slurm.scheduler import Slurm, is_asleep
from .samples import GROUP, Data, Live, Sample, counted, group

_TIMEOUT = 30
# The first that a node's state holds.
_STATES = ("DOWN", "NOT_RESPONDING", "FAIL", "DRAIN", "MAINT", "COMPLETING", "ALLOCATED", "MIXED")
_USES = ("allocated", "idle", "unavailable")


def read(nodes: Data, now: float) -> tuple[dict[str, Live], list[Sample]]:
    states = Slurm().states(jobs=False)
    fields = "--Format=NodeList:0|,CPUsState:0|,GresUsed:0|"
    usage = run(["sinfo", "--all", "--noheader", "--Node", fields], timeout=_TIMEOUT)
    queue = run(
        ["squeue", "--all", "--array", "--noheader", "--format=%P|%T|%V|%r"],
        env={"SLURM_TIME_FORMAT": "%s"},
        timeout=_TIMEOUT,
    )
    live = {
        name: Live(each.in_service, each.held_for, each.asleep) for name, each in states.items()
    }
    return live, [*of_nodes(nodes, states, usage), *of_queue(queue, now)]


def state_word(state: str) -> str:
    if is_asleep(state) and "DRAIN" not in state:
        return "powering_up" if "POWERING_UP" in state else "powered_down"
    flags = state.replace("*", "+NOT_RESPONDING").split("+")
    found = next((word for word in _STATES if any(f.startswith(word) for f in flags)), flags[0])
    if found == "DRAIN":
        return "draining" if {"ALLOCATED", "MIXED", "COMPLETING"} & {*flags} else "drained"
    return found.lower()


def of_nodes(nodes: Data, states: Mapping[str, NodeState], usage: str) -> Iterator[Sample]:
    counts: dict[str, Counter[tuple[str, ...]]] = {k: Counter() for k in ("nodes", "cpus", "gpus")}
    # A node has a row in each of its partitions.
    rows = {row[0].strip(): row[1:] for row in (line.split("|") for line in usage.splitlines())}
    for name in states.keys() & nodes.keys():
        state, labels = states[name], group(nodes[name])
        counts["nodes"][(*labels, state_word(state.state))] += 1
        cpus, gres = [*rows.get(name, []), "", ""][:2]
        if not (found := re.fullmatch(r"(\d+)/\d+/\d+/(\d+)", cpus.strip())):
            continue
        gpus = re.findall(r"(?:^|,)gpu(?::[^:,]+)?:(\d+)", re.sub(r"\(IDX:[^)]*\)", "", gres))
        for kind, used, total in (
            ("cpus", int(found[1]), int(found[2])),
            ("gpus", sum(map(int, gpus)), state.gpus),
        ):
            free = total - used
            shares = (used, free, 0) if state.in_service else (used, 0, free)
            for use, count in zip(_USES, shares if total else ()):
                counts[kind][(*labels, use)] += count
    for kind, each in counts.items():
        yield from counted(f"motley_slurm_{kind}", (*GROUP, "state"), each)


def of_queue(listing: str, now: float) -> Iterator[Sample]:
    jobs: Counter[tuple[str, str]] = Counter()
    reasons: Counter[tuple[str, str]] = Counter()
    oldest: dict[tuple[str], float] = {}
    for row in (line.split("|", 3) for line in listing.splitlines()):
        if len(row) < 4:
            continue
        partition, state, submitted, reason = row
        jobs[partition, state.lower()] += 1
        if state == "PENDING":
            # The rest of a reason may list nodes, and would make a series of each list.
            reasons[partition, re.split(r"[,:]", reason)[0][:60]] += 1
            if submitted.isdigit():
                waited = max(0, round(now - int(submitted)))
                oldest[(partition,)] = max(waited, oldest.get((partition,), 0))
    yield from counted("motley_slurm_jobs", ("partition", "state"), jobs)
    yield from counted("motley_slurm_pending_jobs", ("partition", "reason"), reasons)
    yield from counted("motley_slurm_oldest_pending_seconds", ("partition",), oldest)
