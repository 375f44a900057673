"""The schedulers, their daemons, and the nodes that are out of service."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.health.paths import HOOK
from ...module_utils.part import Data
from .. import holds
from . import fixes
from .case import Case
from .findings import Finding, Gap, Note, Result
from .fixes import Step
from .hosts import SLURMS_REASON


def _due(case: Case, host: str) -> list[str]:
    layout, visit = case.layout, case.known[host]
    if host in case.workers:
        return ["kubelet"]
    parts = {
        "munged": "munge" in visit.found or "munge" in visit.failed,
        "slurmdbd": bool(visit.wishes.get("slurmdbd")),
        "slurmctld": host in layout.controllers,
        # A node's slurmd is left off while a technician or a rollout has it.
        "slurmd": host in case.compute
        and not (case.is_changing(host) or holds.why(case.cluster, host) == holds.REPAIR),
    }
    return [daemon for daemon, due in parts.items() if due]


def daemons(case: Case) -> Iterator[Result]:
    for host, visit in case.known.items():
        due = _due(case, host) if "daemons" in visit.found else []
        if absent := [daemon for daemon in due if visit.runs(daemon) is None]:
            said = f"not installed: {', '.join(absent)}"
            cause = "The host is new, or was installed anew."
            lost = host == case.layout.state_host and case.ledger_problem and case.ledger
            fix = fixes.playbook("recover" if lost else "site")
            yield Finding("daemon-down", host, said, cause, [fix])
        elif down := [daemon for daemon in due if not visit.runs(daemon)]:
            units = [daemon.replace("munged", "munge") for daemon in down]
            yield Finding(
                "daemon-down",
                host,
                f"not running: {', '.join(down)}",
                "It was stopped, or has exited. If it exits again, its journal says why.",
                [fixes.run("systemctl", "restart", unit) for unit in units],
            )


def schedulers(case: Case) -> Iterator[Result]:
    for name, why in case.unanswered.items():
        slurm = name == "slurm"
        host = (case.reference or case.layout.head) if slurm else case.layout.control[0]
        visit = case.known.get(host)
        stopped = visit and (not visit.runs("slurmctld") or visit.runs("munged") is False)
        if host in case.silent or (slurm and stopped):
            continue  # That is a finding of its own.
        if slurm:
            cause = "slurmctld runs, and is stuck or refuses its own host."
            fix = [fixes.run("systemctl", "restart", "slurmctld")]
        else:
            cause = "The API server is down, or kubectl has no credentials for it."
            fix = [fixes.by_hand("Start the API server, or correct motley_kubeconfig.")]
        yield Finding("scheduler", host, why, cause, fix)


def nodes(case: Case) -> Iterator[Result]:
    for host in (host for host in [*case.visits, *case.silent] if host in case.compute):
        state, worker = case.state(host), host in case.workers
        if state is None:
            name = "kubernetes" if worker else "slurm"
            if name not in case.states:
                yield Gap(host, f"whether it is in service, without a word from {name.title()}")
            else:
                said = "the scheduler does not know it"
                cause = "It has not joined yet, or has another name there."
                yield Finding("node-down", host, said, cause, [fixes.playbook("site")])
        elif state["held_for"] == "upgrade":
            if not (case.rolling or case.is_changing(host)):
                cause = "A rollout has left it so. The next one tries it again."
                yield Finding("drained", host, _shown(state), cause, [fixes.playbook("upgrade")])
        elif state["held_for"]:
            yield Finding("drained", host, _shown(state), *_way_on(state["held_for"]))
        elif state["foreign"] or state["drained"]:
            cause = "Somebody, or the scheduler itself, took it out. Resume it once that is mended."
            yield Finding("drained", host, _shown(state), cause, [_resume(case, worker)])
        elif state["reason"].startswith(SLURMS_REASON):
            cause = "It rebooted without Slurm's order, and Slurm waits for your word."
            yield Finding("drained", host, _shown(state), cause, [_resume(case, worker)])
        elif not state["healthy"] and "REBOOT" not in state["state"]:
            daemon = "kubelet" if worker else "slurmd"
            cause = f"It does not hear from {daemon}. Mend the host's other findings first."
            restart = fixes.run("systemctl", "restart", daemon)
            yield Finding("node-down", host, _shown(state), cause, [restart])
        elif not state["in_service"]:
            yield Note(host, f"{state['state']}: in a maintenance reservation, or due to reboot")


def _shown(state: Data) -> str:
    return ": ".join(filter(None, (state["state"], state["reason"])))


def _resume(case: Case, worker: bool) -> Step:
    if not worker:
        command = f"scontrol update {fixes.NODE_RANGE} State=RESUME"
        return Step(f"on {case.reference or case.layout.head}", command)
    kubectl = fixes.run("kubectl", *(["--kubeconfig", case.kubeconfig] if case.kubeconfig else []))
    return Step(f"on {case.layout.control[0]}", f"{kubectl.command} uncordon {fixes.NODE_LIST}")


def _way_on(purpose: str) -> tuple[str, list[Step]]:
    mend = fixes.by_hand("Mend what the reason names.")
    if purpose == "health":
        forget = fixes.run(HOOK, "forget")
        return "The health check drained it, and resumes it once it stays well.", [mend, forget]
    if purpose == "thermal":
        cool = fixes.by_hand("Restore its cooling: fans, filters and the air at the inlet.")
        return "It got too hot, and resumes by itself once it has cooled.", [cool]
    if purpose == "power":
        return "The playbook 'power' drained it to switch it off.", [fixes.power_on()]
    if purpose == holds.REPAIR:
        return "It is held for a technician.", [mend, fixes.give_back()]
    if purpose == holds.DIFFERS:
        return "It is new, and unlike its pool. Accept it if that is meant.", [fixes.accept()]
    if purpose in holds.DUE:
        return "It has yet to pass the gates.", [fixes.site()]
    return "Motley drained it, and resumes it once the reason has gone.", [mend, fixes.site()]
