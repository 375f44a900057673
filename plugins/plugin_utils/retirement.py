"""Take nodes out of the cluster for good, and keep what the ledger knows of them.

A node's hold is `retiring` while it waits for its jobs, and `retired` from then on. `Cluster`
leaves a retired node out of the fleet, and so out of slurm.conf and the capacity.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils.errors import InputError
from . import holds
from .cluster import RETIRED, Cluster
from .contracts import parse_workloads
from .fleet import parse_fleet
from .hostlist import compress
from .planner import waves
from .reports import by_message, signature
from .rollout.ledger import Outcome
from .rollout.view import View

RETIRING = "retiring"


def begin(view: View, hosts: Sequence[str], reason: str, by: str) -> Outcome:
    """Hold the nodes, if the cluster can do without them. The result's `hold` drains them."""
    cluster = view.cluster
    leaving = [host for host in hosts if host not in cluster.retired]
    new = [host for host in leaving if holds.why(cluster, host) != RETIRING]
    _check_hosts(cluster, leaving)
    if new:
        _check_budget(view, new)
    outcome = Outcome({"hold": {}})
    said = [(host, _retired(cluster, host)) for host in hosts if host in cluster.retired]
    for host in leaving:
        hold = cluster.stored(host, "hold")
        if host in new:
            hold = holds.make(RETIRING, reason, by, cluster.now)
            step = view.step(host)  # Should it come back, then on the release that it last passed.
            back = {"release": step["fallback"]} if step.get("dirty") else {}
            outcome.note(host, RETIRING, f"by {by}: {reason}", hold=hold, step=None, **back)
        outcome.result["hold"][cluster.node_name(host)] = holds.order(hold)
        jobs = view.state(host)["jobs"]
        when = f"after job {', '.join(jobs)}" if jobs else "at once, since it is empty"
        said.append((host, f"can leave {when}"))
    outcome.result["lines"] = by_message(said)
    return outcome


def _check_hosts(cluster: Cluster, hosts: Sequence[str]) -> None:
    layout = cluster.layout
    for host in hosts:
        if host in (
            *layout.controllers,
            *layout.database,
            *layout.login,
            *layout.control,
            layout.state_host,
        ):
            raise InputError(
                f"{host} is more than a compute node, and cannot be retired. To end only its part "
                "as one, drain it, take it out of the group slurm_compute and run 'site'."
            )
        if host not in cluster.records:
            raise InputError(
                f"{host} has never been recorded, so there is nothing to retire. Take it out of "
                "the inventory."
            )


def _check_budget(view: View, hosts: Sequence[str]) -> None:
    """The workloads must fit without the nodes: with every other node up, and as things are now.

    The limits on how many may be out are for absences that end, and do not apply.
    """
    cluster, options = view.cluster, view.options
    going = [host for host in cluster.compute if holds.why(cluster, host) == RETIRING]
    rest = {host: view.fleet[host] for host in view.fleet.keys() - {*going, *hosts}}
    if not rest:
        raise InputError(f"Without {compress(hosts)}, the cluster would have no compute node.")
    budget = {**options.budget, "max_unavailable": "100%", "domain_limits": {}}
    down = sorted({*going, *view.unavailable((), ())})
    for out in (going, down):
        refused = waves.admit(view.fleet, options.workloads, hosts, unavailable=out, **budget)[1]
        if refused:
            now = f" Out of service now: {compress(out)}." if out else ""
            raise InputError(
                f"Nothing was retired. {' '.join(by_message(list(refused.items())))}{now} "
                "The variables are motley_workloads and motley_accept_shortfall."
            )
    try:
        parse_workloads(options.workloads, parse_fleet(rest).values())
    except InputError as error:
        raise InputError(f"Nothing was retired. Without {compress(hosts)}: {error}") from None


def finish(view: View, hosts: Sequence[str]) -> Outcome:
    """Retire the nodes that are closed and empty. The others go on waiting."""
    cluster, outcome = view.cluster, Outcome()
    done, said = [], []
    for host in hosts:
        state, hold = view.state(host), cluster.stored(host, "hold")
        if host in cluster.retired:
            done.append(host)
        elif holds.why(cluster, host) != RETIRING:
            said.append((host, "somebody has called its retirement off."))
        elif state["jobs"] or state["in_service"]:
            what = f"for job {', '.join(state['jobs'])}" if state["jobs"] else "for a new drain"
            said.append((host, f"waiting {what}, at the time limit. Run it again to go on."))
        else:
            hold = {**hold, "why": RETIRED, "time": cluster.now}
            outcome.note(host, RETIRED, f"by {hold['by']}: {hold['reason']}", hold=hold)
            done.append(host)
    said += [(host, "retired. Take it out of the inventory; its history stays.") for host in done]
    remaining = [host for host in hosts if host not in done]
    status = "waiting" if remaining else "done"
    outcome.result.update(
        lines=by_message(said), outcome={"status": status, "done": done, "remaining": remaining}
    )
    return outcome


def reinstate(cluster: Cluster, hosts: Sequence[str], by: str) -> Outcome:
    """Let nodes come back as new ones do: held, until they have passed the gates."""
    outcome, said = Outcome(), []
    for host in hosts:
        if holds.why(cluster, host) in (RETIRING, RETIRED):
            hold = holds.make(holds.CHANGED, "back from retirement", by, cluster.now)
            outcome.note(host, "reinstated", f"by {by}", hold=hold)
            said.append((host, "comes back with the next 'site', if it passes the gates."))
        else:
            said.append((host, "is not retired."))
    outcome.result["lines"] = by_message(said)
    return outcome


def _retired(cluster: Cluster, host: str) -> str:
    return f"retired {signature(cluster.stored(host, 'hold'))}"
