"""Take held nodes through their change and their gates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.slurm_version.versions import fits
from .. import changes, revocation, stacks
from ..evidence import NOT_CONFIGURED
from ..qualification import builtin as gates
from .ledger import Outcome, Progress
from .trial import Failure, Trial
from .view import View

LOST = Failure("lost", "it stopped answering")
_CHANGE_SECONDS = 1800


def warmed(results: Mapping[str, Mapping[str, str | None]]) -> Outcome:
    """Record each host's warm-ups; `results` has the cause of failure by host and workload."""
    outcome = Outcome()
    for host, failures in results.items():
        for workload, cause in failures.items():
            if cause:
                outcome.note(host, "failed", f"the warm-up of {workload} failed: {cause}")
            else:
                outcome.note(host, "warmed", workload)
    return outcome


def begin(view: View, hosts: Sequence[str]) -> Outcome:
    """Start work on the held nodes that are closed and empty. The others wait."""
    outcome = Outcome({"work": {}})
    for host in hosts:
        step, state = view.step(host), view.state(host)
        if not view.is_held(host):
            continue  # Somebody else has it now; the next pass leaves it out.
        if state["jobs"] or not state["closed"]:
            if step["state"] == "held":
                how = (
                    "it takes no new job"
                    if state["closed"]
                    else "reserved from the end of its last job"
                )
                detail = f"for job {', '.join(state['jobs']) or '(ended)'}; {how}"
                outcome.note(host, "waiting", detail, step={**step, "state": "waiting"})
        elif view.mode == "cancel":
            _start(view, host, {**step, "state": "restoring"}, outcome)
        elif step["goal"] != "upgrade":
            _start(view, host, {**step, "state": "checking"}, outcome)
        else:
            _start(view, host, {**step, "state": "changing"}, outcome)
    return outcome


def _start(view: View, host: str, step: dict[str, Any], outcome: Outcome) -> None:
    """Record the state that a node enters, and tell the playbook what to apply to it."""
    state, now = step["state"], view.release(host)["name"]
    work: dict[str, Any] = {"node": view.cluster.node_name(host), "apply": None}
    detail = f"the gates on {now}"
    if state != "checking":
        release = step["target" if state == "changing" else "fallback"]
        stack = release["stack"]
        restored = {k: v for k, v in step["before"].items() if k not in stack["packages"]}
        work["apply"] = stacks.work(stack, replace=True, restored=restored)
        back = {"before": step.get("kernel"), "restoring": True} if state == "restoring" else {}
        work["apply"]["kernel"].update(back, held=True)
        if back and fits(work["apply"]["slurm"].get("version"), step.get("slurm")):
            work["apply"]["slurm"] = {"version": step["slurm"]}
        # No step renews the lease while a driver is built and the node reboots.
        outcome.seconds = _CHANGE_SECONDS
        detail = f"{now} to {release['name']}" if state == "changing" else release["name"]
        step = {**step, "dirty": True}
    outcome.note(host, state, detail, step=step)
    outcome.result["work"][host] = work


def judge(view: View, errors: Mapping[str, str | None]) -> Outcome:
    """Run the discovery gate on the hosts in hand; `errors` has each one's failure to apply."""
    found: dict[str, gates.Gates] = {}
    failures: dict[str, list[str | None]] = {}
    jobs = {}
    for host, error in errors.items():
        silent = host not in view.cluster.surveys
        if silent and not (error and host in view.cluster.diskless):
            failures[host] = list(LOST)
        elif error:
            failures[host] = list(Failure("apply", error))
        else:
            trial = Trial(view, host)
            found[host] = {"discovery": trial.discovery()}
            if not gates.first_failure(found[host]):
                jobs[host] = trial.jobs()
    return Outcome(
        {
            "gates": found,
            "failures": failures,
            "hosts": list(jobs),
            "run": {view.cluster.node_name(host): each for host, each in jobs.items()},
        },
        seconds=max((sum(job["timeout"] for job in each) for each in jobs.values()), default=0),
    )


def settle(
    view: View,
    found: Mapping[str, gates.Gates],
    failures: Mapping[str, Failure],
    outputs: Mapping[str, Sequence[Mapping[str, Any]]],
) -> Outcome:
    """Record each host's verdict, and say which to resume, to hold, and to work on further."""
    outcome = Outcome({"resume": [], "drain": {}, "work": {}})
    for host in dict.fromkeys([*found, *failures]):
        trial, failure = Trial(view, host), failures.get(host)
        evidence: list[dict[str, Any]] = []
        if not failure:
            evidence, failure = trial.judge(found[host], outputs.get(view.cluster.node_name(host)))
            outcome.evidence += evidence
        if not failure and revocation.of(view.cluster, trial.release):
            failure = Failure("revoked", f"{trial.release['name']} is revoked")
        if failure:
            _fail(view, trial, failure, outcome)
        else:
            _pass(view, trial, _tally(evidence), outcome)
    return outcome


def _tally(evidence: Sequence[Mapping[str, Any]]) -> str:
    def ran(entry: Mapping[str, Any]) -> str:
        names = [name for name, gate in entry["gates"].items() if gate["status"] != NOT_CONFIGURED]
        return ", ".join(names) or "no gate configured"

    return "; ".join(f"{e['workload']}: {ran(e)}" if e["workload"] else ran(e) for e in evidence)


def _pass(view: View, trial: Trial, tally: str, outcome: Outcome) -> None:
    host, step, release = trial.host, trial.step, trial.release
    node, detail = view.cluster.node_name(host), f"on {release['name']} ({tally})"
    if step["goal"] == "baseline":
        # Still held: the next pass changes it, or gives it back until the others have passed.
        outcome.note(host, "checked", detail, step={**step, "state": "held"})
        return
    state = {"checking": "checked", "changing": "passed", "restoring": "restored"}[step["state"]]
    if state == "passed":
        previous = {
            key: step.get(key) for key in ("fallback", "before", "kernel", "slurm", "since")
        }
        release = {**release, "qualified": view.cluster.now, "canary": step["canary"]}
        release["previous"] = previous
    elif step["goal"] == "observe" and state == "checked":
        release = {**release, "observed": True}
    elif state == "checked" and step["canary"]:
        release = {**release, "qualified": release.get("qualified") or view.cluster.now}
    step = {**step, "state": state, "dirty": False}
    record = changes.tested(view.cluster.records[host])
    outcome.note(host, state, detail, step=step, release=release, record=record)
    outcome.result["resume"].append(node)


def _fail(view: View, trial: Trial, failure: Failure, outcome: Outcome) -> None:
    host, step, name = trial.host, trial.step, trial.release["name"]
    node = view.cluster.node_name(host)
    where = f"class {step['class']}, release {name}"
    # A diskless node needs only its old image and a power cycle.
    if failure == LOST and not (host in view.cluster.diskless and step["state"] == "changing"):
        detail = f"{where}: {failure.cause} while it was held"
        outcome.note(host, "lost", detail, step={**step, "state": "lost", "dirty": True})
    elif step["state"] == "restoring":
        kind = "set aside" if _is_just_broken(view, step, failure, outcome) else "stranded"
        outcome.note(host, kind, f"{where}: {failure}", step={**step, "state": "stranded"})
    elif step["state"] == "changing" or step["goal"] == "observe":
        outcome.note(host, "failed", f"{where}: {failure}")
        if revocation.of(view.cluster, step["fallback"]):
            withhold(view, host, {**step, "dirty": True}, outcome)
            return
        _start(view, host, {**step, "state": "restoring"}, outcome)
    elif failure.gate == "revoked" or (failure.workload and revocation.runs(view.cluster, host)):
        withhold(view, host, step, outcome)
        return
    else:
        unchanged = f"{where}, before any change" if step["goal"] == "baseline" else where
        outcome.note(host, "failed", f"{unchanged}: {failure}")
        if failure.workload:
            # The node itself is sound. It only loses that workload's feature.
            outcome.nodes[host] = {"step": {**step, "state": "checked"}}
            outcome.result["resume"].append(node)
            return
        outcome.note(host, "stranded", "the node is faulty", step={**step, "state": "stranded"})
    outcome.result["drain"][node] = f"failed on {name}: {failure.cause}"[:200]


def withhold(view: View, host: str, step: Mapping[str, Any], outcome: Outcome) -> None:
    """Keep a node drained, since it could only come back on a revoked release."""
    name = (step["fallback"] if step.get("dirty") else view.release(host))["name"]
    kept = {**step, "state": "stranded" if step.get("dirty") else "held"} if step else None
    outcome.note(host, "withheld", f"release {name} is revoked", step=kept)
    outcome.result["drain"][view.cluster.node_name(host)] = f"release {name} is revoked"


def _is_just_broken(
    view: View, step: Mapping[str, Any], failure: Failure, outcome: Outcome
) -> bool:
    """Past the canaries, a node that fails its gates on both releases does not condemn one."""
    aside = Progress([*view.cluster.events, *outcome.events]).hosts("set aside")
    return (
        view.mode == "upgrade"
        and not step["canary"]
        and failure.gate not in ("apply", "revoked")
        and len(aside) < view.options.max_broken
    )


def finish(view: View, hosts: Sequence[str]) -> Outcome:
    """Close the step of each node that has been given back."""
    outcome = Outcome()
    for host in hosts:
        if view.step(host).get("state") in ("checked", "passed", "restored"):
            where = "in service" if view.state(host)["in_service"] else f"{view.describe(host)},"
            outcome.note(host, "resumed", f"{where} on {view.release(host)['name']}", step=None)
    return outcome
