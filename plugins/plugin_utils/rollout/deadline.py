"""An urgent release's deadline: which jobs it names beforehand, and when those are ended.

A deadline is {asked, time, hosts, jobs: {id: {user, nodes, ends, action}}}. It is part of the plan,
and a note in the ledger, so that the same command goes on with the same time and the same list.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.errors import InputError
from ...module_utils.kubernetes.names import NODE
from ..hostlist import compress
from ..moments import parse_moment, utc
from ..reports import table
from .ledger import Outcome
from .view import View

NOTE = "deadline"
ENDING, ENDED, NOT_ENDED = "ending job", "job ended", "job not ended"
_DONE = {"requeue": "requeued", "cancel": "cancelled"}
Data = Mapping[str, Any]


def make(view: View, plan: Data, jobs: Mapping[str, Data] | None) -> dict[str, Any] | None:
    """Name the jobs that could still run, at the deadline, on the nodes that need a drain."""
    options, now = view.options, view.cluster.now
    if options.deadline is None or view.mode != "upgrade":
        return None
    if not options.urgent:
        raise InputError(
            f"motley_deadline is {options.deadline!r}, and 'upgrade' ends no job. Run 'urgent', "
            "or use motley_time_limit."
        )
    asked = [plan["release"], str(options.deadline).strip(), options.at_deadline]
    hosts = [h for h in plan["hosts"] if not (view.is_live(h) or view.is_spared(h))]
    earlier = view.cluster.notes.get(NOTE)
    if earlier and earlier["asked"] == asked and set(hosts) <= set(earlier["hosts"]):
        return {**earlier, "jobs": {k: v for k, v in earlier["jobs"].items() if k in (jobs or {})}}
    when = parse_moment(options.deadline, "motley_deadline", now)
    if jobs is None:
        raise InputError(
            "Slurm's own upgrade is unfinished, so the jobs cannot be listed for motley_deadline. "
            "Finish it with 'upgrade' first."
        )
    nodes = {view.cluster.node_name(host) for host in hosts}
    named = {
        name: {
            "user": job["user"],
            "nodes": compress(node.removeprefix(NODE) for node in job["nodes"]),
            "ends": None if job["left"] is None else now + job["left"],
            "action": options.at_deadline if job["requeues"] else "cancel",
        }
        for name, job in jobs.items()
        if nodes.intersection(job["nodes"]) and (job["left"] is None or now + job["left"] > when)
    }
    return {"asked": asked, "time": when, "hosts": hosts, "jobs": named}


def lines(deadline: Data | None) -> list[str]:
    if not deadline:
        return []
    head = f"The deadline is {utc(deadline['time'])}."
    if not deadline["jobs"]:
        return [f"{head} No job that runs now is in its way, so none will be ended."]
    rows = [
        [name, j["user"], j["nodes"], utc(j["ends"]) if j["ends"] else "none", _DONE[j["action"]]]
        for name, j in deadline["jobs"].items()
    ]
    return [
        f"{head} From then on these jobs, and no others, are ended as their nodes' turns come:",
        *table([["JOB", "USER", "NODES", "TIME LIMIT", "WILL BE"], *rows]),
    ]


def free_in(view: View, deadline: Data | None, host: str) -> float:
    """Return the seconds until a node can be empty."""
    state = view.state(host)
    seconds = math.inf if state["free_in"] is None else state["free_in"]
    if deadline and all(job in deadline["jobs"] for job in state["jobs"]):
        # Even then, an idle node goes before one whose jobs must be ended.
        return min(seconds, max(1.0, float(deadline["time"] - view.cluster.now)))
    return seconds


def enforce(view: View, deadline: Data | None, admitted: Sequence[str], outcome: Outcome) -> None:
    """End the named jobs on the admitted nodes, or else see that the wait ends in time to."""
    if not deadline:
        return
    early = deadline["time"] - view.cluster.now
    if early > 0:
        outcome.result["wait"] = min(outcome.result["wait"], math.ceil(early))
        return
    for host in admitted:
        for job in view.state(host)["jobs"]:
            if named := deadline["jobs"].get(job):
                outcome.result["end"].setdefault(view.cluster.node_name(host), {})
                outcome.result["end"][view.cluster.node_name(host)][job] = named["action"]
                outcome.note(host, ENDING, f"{job} of {named['user']}, at the deadline")


def events(view: View, ended: Mapping[str, Data]) -> list[dict[str, Any]]:
    """Say what the scheduler did. `ended` has each job's {node, action, error}."""
    hosts = {view.cluster.node_name(host): host for host in view.cluster.compute if ended}
    outcome = Outcome()
    for job, did in ended.items():
        if did["error"]:
            detail = f"{job} could not be {_DONE[did['action']]}, and is waited for: {did['error']}"
            outcome.note(hosts[did["node"]], NOT_ENDED, detail)
        else:
            outcome.note(hosts[did["node"]], ENDED, f"{job} {_DONE[did['action']]}")
    return outcome.events
