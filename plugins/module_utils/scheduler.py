"""What a rollout needs of a scheduler, and the rule that Motley undoes only its own holds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from .command import Output, wait_until

# {command, stdin, timeout, gpus, cpus, memory_mib}; None for a resource means all the node's.
Job = Mapping[str, Any]
# The holds that the gates may lift. A node under any other may be open on a bench.
_TESTABLE = ("upgrade", "joining", "differs", "changed")


class NodeState(NamedTuple):
    state: str
    reason: str
    in_service: bool
    healthy: bool  # It would be in service but for a drain or a reservation.
    drained: bool
    closed: bool  # No new job can start: it is drained, or Motley's reservation has begun.
    held_for: str | None  # The purpose, if it is Motley that holds the node.
    jobs: list[str]
    free_in: int | None  # Seconds until its jobs reach their limits; None if one has no limit.
    gpus: int
    labels: list[str]
    version: str | None = None  # Of its agent, when the scheduler last heard from it.
    foreign: bool = False  # Somebody else has taken it out of service.
    worker: dict[str, Any] | None = None  # What only Kubernetes has to say: kubernetes/state.py.
    asleep: bool = False  # Power saving has it off, or on its way off or on. A job would wake it.
    boot: str | None = None  # Differs after a restart. None while the node does not answer.


class Scheduler(Protocol):
    backfills: bool  # It can keep only long work off a node.

    def states(self) -> dict[str, NodeState]: ...

    def jobs(self) -> dict[str, dict[str, Any]]:
        """Return each job that holds nodes and is not ending: {user, nodes, left, requeues}."""

    def end_job(self, job: str, requeue: bool) -> str | None:
        """Requeue or cancel a job, or say why that was refused."""

    def drain(self, reasons: Mapping[str, str]) -> None:
        """Let the nodes' jobs end, and start no more."""

    def resume(self, nodes: Collection[str]) -> None: ...

    def reserve(self, node: str, seconds: int) -> None:
        """Keep work that would still run after so many seconds off a node."""

    def end_reservations(self, nodes: Collection[str]) -> None: ...

    def run(self, jobs: Mapping[str, Sequence[Job]]) -> dict[str, list[Output]]:
        """Run each node's jobs in turn, while it stays reserved against other work."""

    def vacate(self, nodes: Collection[str], fence: Mapping[str, Any] | None) -> None:
        """Move what can be moved now off those of the nodes that Motley holds."""

    def relabel(
        self, labels: Mapping[str, Sequence[str]], managed: Collection[str], dry: bool
    ) -> list[str]:
        """Of Motley's labels, leave each node with just those given, and say which changed."""


def _reason(purpose: str, text: str) -> str:
    # scontrol strips quotes, and its output has one line for each node.
    return " ".join(f"motley: {purpose}: {text}".replace('"', "'").split())


def drain(
    scheduler: Scheduler,
    reasons: Mapping[str, str],
    purpose: str,
    dry: bool,
    backfill: bool = False,
) -> list[str]:
    """Hold the nodes that nobody else holds, and return those that changed.

    With `backfill`, a busy node is only reserved from the end of its last job, so that short jobs
    still backfill it. It is drained once it is empty.
    """
    states = scheduler.states()
    due, later = {}, {}
    for node, text in reasons.items():
        state = states.get(node)
        if state is None or not (state.held_for == purpose or _is_unclaimed(state, purpose)):
            continue
        if backfill and scheduler.backfills and state.jobs and state.free_in and not state.drained:
            if not state.held_for:
                later[node] = state.free_in
        elif state.reason != _reason(purpose, text):
            due[node] = _reason(purpose, text)
    if not dry:
        scheduler.drain(due)
        for node, seconds in later.items():
            scheduler.reserve(node, seconds)
        if purpose == "upgrade":
            scheduler.end_reservations(
                [n for n in reasons if n in due or (n in states and states[n].drained)]
            )
    return sorted([*due, *later])


def hold(
    scheduler: Scheduler, orders: Mapping[str, Mapping[str, str] | None], seize: bool, dry: bool
) -> list[str]:
    """Drain nodes for each {why, reason}, in place of Motley's other holds, and say which changed.

    Only with `seize` does that replace somebody else's drain. None lets in a node that is joining.
    """
    states = scheduler.states()
    due, lifted, closed = {}, [], []
    for node, order in orders.items():
        state = states.get(node)
        if state is None or (state.foreign and not seize):
            continue
        if order is None:
            lifted += [node] if state.held_for in ("joining", "differs") else []
            continue
        closed.append(node)
        reason = _reason(order["why"], order["reason"])
        if not (state.drained and state.reason.startswith(reason)):
            due[node] = reason
    if not dry:
        scheduler.drain(due)
        scheduler.end_reservations(closed)
        scheduler.resume(lifted)
    return sorted([*due, *lifted])


def reserve(scheduler: Scheduler, nodes: Collection[str], dry: bool) -> list[str]:
    """Hold nodes for the gates alone, which needs no drain, and return those that changed."""
    states = scheduler.states()
    due = [
        node
        for node in nodes
        if node in states
        and (
            states[node].in_service
            or (
                states[node].held_for == "upgrade"
                and not (states[node].closed or states[node].jobs)
            )
        )
    ]
    for node in [] if dry else due:
        scheduler.reserve(node, states[node].free_in or 0)
    return sorted(due)


def _is_unclaimed(state: NodeState, purpose: str) -> bool:
    # A faulty node may be silent or only reserved; neither keeps jobs off it for good.
    # The health check's drain gives way too: `site` ends its own once the node is whole.
    if purpose == "power":  # A node that is down would take jobs again once it answered.
        return not (state.foreign or state.held_for)
    unheld = not state.reason or state.held_for == "health"
    return state.in_service or (purpose == "hardware" and unheld)


def resume(scheduler: Scheduler, nodes: Collection[str], purpose: str, dry: bool) -> list[str]:
    """Return to service the nodes that Motley holds for this purpose, and say which they were."""
    states = scheduler.states()
    due = [node for node in nodes if node in states and states[node].held_for == purpose]
    if not dry:
        scheduler.resume([node for node in due if states[node].drained])
        if purpose == "upgrade":
            scheduler.end_reservations(nodes)
    return sorted(due)


def end_jobs(
    scheduler: Scheduler, named: Mapping[str, Mapping[str, str]]
) -> dict[str, dict[str, Any]]:
    """End the named jobs that still run on nodes that Motley drained. `named` is by node."""
    states, running = scheduler.states(), scheduler.jobs()
    ended = {}
    for node, jobs in named.items():
        if node in states and states[node].held_for == "upgrade" and states[node].drained:
            for job, action in jobs.items():
                if job not in ended and job in running and node in running[job]["nodes"]:
                    error = scheduler.end_job(job, requeue=action == "requeue")
                    ended[job] = {"node": node, "action": action, "error": error}
    return ended


def await_any_empty(
    scheduler: Scheduler, nodes: Collection[str], seconds: int, fence: Mapping[str, Any] | None
) -> None:
    def one_is_empty() -> bool:
        scheduler.vacate(nodes, fence)
        states = scheduler.states()
        return any(node not in states or not states[node].jobs for node in nodes)

    wait_until(one_is_empty, seconds)


def run_gates(scheduler: Scheduler, jobs: Mapping[str, Sequence[Job]]) -> dict[str, list[Job]]:
    """Run jobs on the nodes that Motley holds. On any other, they fail unstarted."""
    states = scheduler.states()
    held = {n: each for n, each in jobs.items() if n in states and states[n].held_for in _TESTABLE}
    outputs = scheduler.run(held) if held else {}
    for node in jobs.keys() - held.keys():
        now = f"{states[node].state} ({states[node].reason})" if node in states else "unknown"
        refusal = Output(1, "", f"the job could not run: the node is now {now}")
        outputs[node] = [refusal] * len(jobs[node])
    return {
        node: [{"code": o.code, "out": o.out, "complaint": o.complaint} for o in each]
        for node, each in outputs.items()
    }
