"""What the playbook `power` refuses, and what it says."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..module_utils.bmc.base import OFF, ON
from ..module_utils.bmc.options import Place
from ..module_utils.bmc.request import CYCLE, STATUS, Request
from ..module_utils.errors import InputError
from ..module_utils.kubernetes.names import NODE
from .hostlist import abbreviate
from .reports import by_message, table
from .rollout import gating
from .rollout.view import State, View

PURPOSE = "power"
FORCE = "To go ahead all the same, add -e power_force=true."
Results = Mapping[str, Mapping[str, Any]]
_VITAL = {
    "slurm_controller": "it is a Slurm controller",
    "slurm_database": "it has Slurm's database",
    "kubernetes_control": "it is in kubernetes_control",
    "boot_server": "it is a boot server",
}


def refuse(reasons: Mapping[str, str], tail: str = "") -> None:
    if reasons:
        said = [(host, f"{why.rstrip('.')}.") for host, why in reasons.items()]
        raise InputError(" ".join(["Nothing was changed.", *by_message(said), tail]).strip())


def shared(places: Mapping[str, Place], hosts: Collection[str]) -> dict[str, str]:
    """Name each of the hosts whose order could reach another host, named in this run or not."""
    by_bmc = defaultdict(list)
    for host, place in places.items():
        by_bmc[place.bmc].append((host, (place.system or "").lower()))
    found = {}
    for host in (host for host in hosts if host in places):
        mine = (places[host].system or "").lower()
        same = [h for h, its in by_bmc[places[host].bmc] if its == mine or not (its and mine)]
        if same[1:]:
            found[host] = (
                f"{abbreviate(same)} have one BMC, {places[host].host}, and no different systems. "
                "Correct bmc_address, or give each its own bmc_system"
            )
    return found


def vital(
    groups: Mapping[str, Sequence[str]], state_host: str | None, reaching: Collection[str]
) -> dict[str, str]:
    """Return the hosts that the cluster or this very run depends on, and why."""
    found = dict.fromkeys(reaching, "it is bmc_host, from which BMCs are reached")
    found.update({state_host: "it has the ledger"} if state_host else {})
    for group, why in reversed(_VITAL.items()):
        found.update(dict.fromkeys(map(str, groups.get(group, [])), why))
    return found


def obstacles(view: View, hosts: Sequence[str]) -> dict[str, str]:
    """Say why each of these nodes may not lose its power now."""
    found = {host: why for host in hosts if (why := _obstacle(view, host))}
    recorded = set(view.cluster.compute)
    counted = [host for host in hosts if host in recorded and view.is_known(host)]
    if found or not counted:
        return found
    return {
        host: f"the cluster cannot spare it: {why.rstrip('.')}. The variables are "
        "motley_max_unavailable, motley_domain_limits, motley_workloads and motley_accept_shortfall"
        for host, why in gating.refused(view, counted).items()
    }


def _obstacle(view: View, host: str) -> str | None:
    cluster, state = view.cluster, view.state(host)
    if not view.is_known(host):
        if host in cluster.retired or not (host in cluster.records or _has_strangers(view, host)):
            return None  # It has left, or has yet to join.
        return (
            f"its scheduler has no node {cluster.node_name(host)}, so it is not known to be empty. "
            "Run 'site'"
        )
    if state["jobs"]:
        return f"{_work(state)}. The playbook 'repair' drains a node and waits for it"
    in_hand = view.is_held(host) or view.step(host)
    given_up = view.step(host).get("state") in ("stranded", "lost")
    if in_hand and not given_up and cluster.lock["holder"] and cluster.lock["seconds_left"]:
        return f"a rollout has it ({cluster.lock['holder']}). Wait for that, or run 'cancel'"
    return None


def _has_strangers(view: View, host: str) -> bool:
    """A node that no host answers to may be this one, under another name."""
    cluster = view.cluster
    strangers = view.node_names - set(map(cluster.node_name, cluster.listed))
    return any(name.startswith(NODE) == (host in cluster.workers) for name in strangers)


def _work(state: State) -> str:
    jobs = state["jobs"]
    more = f" and {len(jobs) - 5} more" if jobs[5:] else ""
    return f"it runs {'pod' if state['worker'] else 'job'} {', '.join(jobs[:5])}{more}"


def unsafe(state: State) -> str | None:
    """Judge a node after its drain, when no further job can reach it."""
    if state["jobs"]:
        return f"{_work(state)}, which began just before the drain"
    if not (state["closed"] or state["foreign"]):
        return f"it could not be drained, and is {state['state']}"
    return None


def is_back(state: State, old_boot: str | None) -> bool:
    """After a quick cycle the scheduler has not missed the node, so only a new start counts."""
    return state["boot"] not in (None, old_boot)


def pinned(request: Request, power: str) -> Request:
    """A node that was found off is not guarded, so it must get no order that could turn it off."""
    if power != OFF:
        return request
    return request._replace(state=ON if request.state in (ON, CYCLE) else STATUS)


def lines(results: Results, requests: Mapping[str, Request], check_mode: bool) -> list[str]:
    said = [(host, _line(results[host], requests[host], check_mode)) for host in results]
    found = by_message(said)
    for host, result in results.items():
        if "events" in result:
            rows = [
                [e["time"] or "-", e["severity"] or "-", e["message"]] for e in result["events"]
            ]
            found += [
                "",
                f"{host}: {'event log' if rows else 'its event log is empty'}",
                *table(rows),
            ]
        if "sensors" in result:
            rows = [[s["name"], _reading(s), s["status"] or "-"] for s in result["sensors"]]
            found += ["", f"{host}: {'sensors' if rows else 'it lists no sensor'}", *table(rows)]
    return found


def _reading(sensor: Mapping[str, Any]) -> str:
    value = sensor["value"]
    return "no reading" if value is None else f"{value:g} {sensor['unit'] or ''}".strip()


def _line(result: Mapping[str, Any], request: Request, check_mode: bool) -> str:
    before, after = result["before"], result["after"]
    power, would = after.get("power"), "would be " if check_mode else ""
    if not power:
        parts = ["unknown"]
    elif power != before["power"]:
        parts = [f"{would}turned {power}"]
    else:
        parts = [f"{would}cycled" if result.get("cycled") else power]
    for key, name in (("boot", "boot device"), ("fan_profile", "fan profile")):
        if key in after:
            verb = "is" if after[key] == before[key] else "would be" if check_mode else "is now"
            parts.append(f"its {name} {verb} {after[key] or 'unknown'}")
    if request.fan_profile == STATUS and "fan_profiles" in result:
        parts.append(f"it offers {', '.join(result['fan_profiles'])}")
    parts += [result[key] for key in ("unasked", "hold") if key in result]
    return "; ".join(parts + ([f"FAILED: {result['error']}"] if "error" in result else []))


def outcome(results: Results, check_mode: bool) -> dict[str, Any]:
    """Return what a workflow gets. Under --check, `power` is what it is now."""
    side = "before" if check_mode else "after"
    failed = {host: result["error"] for host, result in results.items() if "error" in result}
    return {
        "status": "failed" if failed else "planned" if check_mode else "done",
        "power": {host: each[side].get("power") or "unknown" for host, each in results.items()},
        "changed": [host for host, result in results.items() if result["changed"]],
        "failed": failed,
        **{
            key: {host: each[key] for host, each in results.items() if key in each}
            for key in ("events", "sensors")
        },
    }
