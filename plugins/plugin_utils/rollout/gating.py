"""The mode `gate`: run the gates on named nodes as they are, and return those that pass.

Nothing is changed on a node, so no step is stored. After a kill, a node that served has only a
reservation, which any rollout gives back, and a held one still has its hold.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from .. import changes, holds, revocation
from ..evidence import FAILED
from ..planner import waves
from ..qualification import builtin as gates
from . import admission, draining, steps
from .ledger import Outcome, Progress
from .trial import Failure, Trial
from .view import View

MODE = "gate"
_TESTABLE = (None, holds.DIFFERS, *holds.DUE)


class GateView(View):
    def step(self, host: str) -> dict[str, Any]:
        """A node that is in no rollout's hands is about to be checked."""
        checking: dict[str, Any] = {"state": "checking", "goal": MODE, "canary": False}
        checking.update(target=None, fallback=None)
        return super().step(host) or {**checking, "class": self.cluster.class_of[host]}


def obstacle(view: View, host: str) -> str | None:
    """Say why the gates cannot be run on a node now."""
    cluster, state = view.cluster, view.state(host)
    if host not in cluster.surveys:
        return "unreachable"
    if not view.release(host):
        return "not configured yet; run 'site' first"
    if cluster.stored(host, "step"):
        return "in the middle of an upgrade"
    if revocation.runs(cluster, host):
        return f"its release {view.release(host)['name']} is revoked"
    why = holds.why(cluster, host)
    if why not in _TESTABLE:
        return holds.describe(cluster.stored(host, "hold"))
    if not (state["in_service"] or state["held_for"] in ("upgrade", why or "")):
        return f"out of service: {view.describe(host)}"
    return None


def refused(view: View, hosts: Sequence[str]) -> dict[str, str]:
    """Say why each host may not go out together with those before it. One that is out may."""
    down = view.unavailable((), view.cluster.faults)
    return view.admit(hosts, down)[1]


def make_plan(view: View, named: Sequence[str]) -> dict[str, Any]:
    left_out = {
        host: why for host in named if (why := obstacle(view, host) or _unknown(view, host))
    }
    hosts = [host for host in named if host not in left_out]
    unfit = [host for host in view.cluster.faults if host in view.fleet and host not in hosts]
    down = view.unavailable([host for host in hosts if not holds.why(view.cluster, host)], unfit)
    made = waves.plan_upgrade(
        view.fleet,
        view.options.workloads,
        ramp=False,
        # The held ones go first, and their return makes room.
        unavailable=[host for host in down if host not in hosts],
        hosts=[host for host in hosts if host not in down],
        proven=list(view.fleet),
        **view.options.budget,
    )
    left_out.update({entry["host"]: entry["reason"] for entry in made["blocked"]})
    lists = [[host for host in hosts if host in down], *(wave["hosts"] for wave in made["waves"])]
    return {
        "mode": MODE,
        "release": "",
        "hosts": [host for each in lists for host in each],
        "waves": [{"hosts": each, "canary": False} for each in lists if each],
        "left_out": left_out,
        "unfit": unfit,
        **{key: [] for key in ("workloads", "canaries", "observe")},
    }


def _unknown(view: View, host: str) -> str | None:
    """A node would fail for what only slurm.conf lacks."""
    found = Trial(view, host).mismatches()
    return f"{'; '.join(found)}; run 'site' first" if found else None


def admit(view: View, plan: Mapping[str, Any]) -> Outcome:
    """Like `admission.admit`. After a failure, no further node leaves service."""
    cluster, progress = view.cluster, Progress(view.cluster.events)
    result = {"stop": "", "warm": {}, "hosts": [], "drain": {}, "reserve": [], "resume": []}
    outcome = Outcome({**result, "hold": {}, "watch": [], "wait": 0, **view.labels()})
    over = progress.finished | set(progress.failed)
    pending = []
    for host in (host for host in plan["hosts"] if host not in over):
        if reason := obstacle(view, host):
            outcome.note(host, "left out", reason)
            _give_back(view, [host], outcome)
        else:
            pending.append(host)
    serving = [host for host in pending if not holds.why(cluster, host)]
    if draining.give_up(view, serving, plan["began"], outcome):
        return outcome
    left = view.options.time_limit - (cluster.now - plan["began"])
    wanted = admission._soonest(view, plan, pending)
    admitted, blocked = admission._within_budget(view, plan, wanted, serving)
    if progress.failed or not admitted:
        for host, reason in ({} if progress.failed else blocked).items():
            outcome.note(host, "left out", reason)
        outcome.result["stop"] = "failure" if progress.failed else "done"
        _give_back(view, pending, outcome)
        return outcome
    announced = progress.hosts("reserved")
    if left <= 0 and announced:
        outcome.result["stop"] = "time"
        return outcome
    if warm := admission._warm_ups(view, progress, admitted):
        outcome.result["warm"] = warm
        outcome.seconds = sum(job["timeout"] for jobs in warm.values() for job in jobs.values())
        return outcome
    _give_back(view, [host for host in serving if host not in admitted], outcome)
    for host in admitted:
        if host not in announced:
            outcome.note(host, "reserved", f"class {cluster.class_of[host]}")
        if host in serving:
            outcome.result["reserve"].append(cluster.node_name(host))
        else:
            _keep(view, host, cluster.stored(host, "hold"), outcome)
    watched = [host for host in pending if host in admitted or view.state(host)["jobs"]]
    outcome.result.update(
        hosts=admitted, watch=list(map(cluster.node_name, watched)), wait=max(1, math.ceil(left))
    )
    draining.shorten_wait(view, [h for h in admitted if h in serving], plan["began"], outcome)
    return outcome


def _give_back(view: View, hosts: Sequence[str], outcome: Outcome) -> None:
    cluster = view.cluster
    for host in hosts:
        if not (cluster.stored(host, "hold") or cluster.stored(host, "step")):
            outcome.result["resume"].append(cluster.node_name(host))


def _keep(view: View, host: str, hold: holds.Hold, outcome: Outcome) -> None:
    outcome.result["hold"][view.cluster.node_name(host)] = holds.order(hold)


def begin(view: View, hosts: Sequence[str]) -> Outcome:
    outcome, told = Outcome({"work": {}}), Progress(view.cluster.events).hosts("waiting")
    for host in hosts:
        state = view.state(host)
        if state["held_for"] and state["closed"] and not state["jobs"]:
            outcome.note(host, "checking", f"the gates on {view.release(host)['name']}")
            outcome.result["work"][host] = {"node": view.cluster.node_name(host), "apply": None}
        elif state["jobs"] and host not in told:
            outcome.note(host, "waiting", f"for job {', '.join(state['jobs'])}")
    return outcome


def settle(
    view: View,
    found: Mapping[str, gates.Gates],
    failures: Mapping[str, Failure],
    outputs: Mapping[str, Sequence[Mapping[str, Any]]],
) -> Outcome:
    """A pass lifts the drain first and the hold after it, in `finish`."""
    outcome = Outcome({"resume": [], "drain": {}, "hold": {}, "work": {}, "passed": []})
    for host in dict.fromkeys([*found, *failures]):
        node, failure = view.cluster.node_name(host), failures.get(host)
        evidence: list[dict[str, Any]] = []
        if not failure:
            evidence, failure = Trial(view, host).judge(found[host], outputs.get(node))
        # The class has passed these workloads, so a failure is this node's alone.
        outcome.evidence += [
            {**entry, "workload": None} if entry["status"] == FAILED else entry
            for entry in evidence
        ]
        if failure:
            _fail(view, host, failure, outcome)
        else:
            _pass(view, host, steps._tally(evidence), outcome)
    return outcome


def _pass(view: View, host: str, tally: str, outcome: Outcome) -> None:
    record = changes.tested(view.cluster.records[host])
    outcome.note(host, "checked", f"on {view.release(host)['name']} ({tally})", record=record)
    if holds.why(view.cluster, host) not in _TESTABLE:  # Somebody has asked for it meanwhile.
        _keep(view, host, view.cluster.stored(host, "hold"), outcome)
        return
    outcome.result["resume"].append(view.cluster.node_name(host))
    outcome.result["passed"].append(host)


def _fail(view: View, host: str, failure: Failure, outcome: Outcome) -> None:
    """A node that has never served is tried again by `site`. Any other needs a technician."""
    was = holds.why(view.cluster, host)
    why = holds.JOINING if was in holds.NEW else holds.REPAIR
    cause = failure.cause if failure == steps.LOST else str(failure)
    hold = holds.make(why, cause, "the gates", view.cluster.now)
    if (view.cluster.stored(host, "hold") or {}).get("anew"):
        hold["anew"] = True
    if was not in _TESTABLE:  # Somebody has asked for the node meanwhile.
        hold = view.cluster.stored(host, "hold")
    outcome.note(host, "failed", holds.describe(hold), hold=hold)
    _keep(view, host, hold, outcome)


def finish(view: View, passed: Sequence[str]) -> Outcome:
    outcome = Outcome()
    for host in passed:
        # A technician may have asked for the node meanwhile.
        if holds.why(view.cluster, host) in _TESTABLE:
            where = "in service" if view.state(host)["in_service"] else f"{view.describe(host)},"
            outcome.note(host, "resumed", f"{where} on {view.release(host)['name']}", hold=None)
    return outcome
