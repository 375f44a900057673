"""Move Slurm itself: the database and the controllers before the nodes, and login nodes after."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...module_utils.errors import InputError
from ...module_utils.slurm_version.versions import fits, major
from .. import slurm_settings, slurm_versions
from ..cluster import Cluster
from ..hostlist import compress
from ..layout import Layout
from ..reports import by_message
from .ledger import MOVED, Outcome, Progress
from .view import View

Data = Mapping[str, Any]
Step = dict[str, str]  # {host, do}, where `do` is a step of the module slurm_version.
_DOING = {
    "stop": "stopping its daemons",
    "dump": "dumping the database",
    "state": "copying the controller's state",
    "install": "installing the packages",
    "convert": "starting slurmdbd, which converts the database",
    "start": "starting its daemons",
    "move": "installing the packages",
}
_SLOW = ("dump", "convert", "start")


def order(layout: Layout, due: Collection[str]) -> list[Step]:
    """Return the steps for the database hosts and the controllers among `due`.

    No node is timed out: Slurm counts from a controller's start, and a host that also runs slurmd
    is stopped only while every controller is.
    """
    database = [host for host in layout.database if host in due]
    controllers = [host for host in layout.controllers if host in due]

    def each(do: str, hosts: Sequence[str]) -> list[Step]:
        return [{"host": host, "do": do} for host in hosts]

    # A backup would take over from a primary that stopped first.
    pause = each("stop", controllers[::-1])
    copy = each("state", [host for host in controllers if host == layout.controllers[0]])
    dump = each("dump", [host for host in database if host == layout.database[0]])
    apart = [host for host in database if host not in controllers]
    convert = [*each("install", database), *each("convert", database)]
    if set(database) & {*layout.controllers, *layout.compute}:
        steps = [*pause, *each("stop", apart[::-1]), *dump, *copy, *convert]
    else:
        # The controllers serve through the conversion, so their state is copied again after it.
        steps = [*each("stop", apart[::-1]), *dump, *(copy if database else []), *convert]
        steps += [*pause, *copy]
    steps += each("install", [host for host in controllers if host not in database])
    return steps + each("start", [*controllers, *apart])


def describe(layout: Layout, version: str, due: Collection[str], has: Data) -> list[str]:
    if not due:
        return []
    was = ", ".join(sorted({has[host] for host in due if host in has}))
    steps = [f"{step['host']}: {_DOING[step['do']]}" for step in order(layout, due)]
    return [
        f"Slurm moves from {was} to {version} on {compress(due)} first, with no canary and no "
        f"automatic way back: {'; '.join(steps)}."
    ]


def ask(version: str) -> str:
    return f"That needs your approval: -e motley_approve_slurm={version}"


def foresee(cluster: Cluster, stacks: Mapping[str, Data]) -> dict[str, Any]:
    """Say from the ledger alone what `upgrade` would do about Slurm, or why it would refuse."""
    layout, has = cluster.layout, slurm_versions.recorded(cluster)
    stacks = {host: stack for host, stack in stacks.items() if host not in cluster.workers}
    try:
        version = slurm_versions.agreed((h, slurm_versions.of(s)) for h, s in stacks.items())
        slurm_versions.check_pins(layout, stacks, has)
        if not version:
            return {"lines": [], "refused": None}
        slurm_versions.check_step(version, has)
    except InputError as error:
        return {"lines": [], "refused": str(error)}
    first = slurm_versions.central(layout)
    due = [host for host in first if host in has and not fits(version, has[host])]
    lines = [*describe(layout, version, due, has), ask(version)] if due else []
    if unknown := [host for host in first if host not in has]:
        lines.append(
            f"The Slurm of {compress(unknown)} is not on record. Unless it is {version}, it moves "
            f"first, with no canary. {ask(version)}"
        )
    return {"lines": lines + _last(_logins(layout, version, has)), "refused": None}


def _logins(layout: Layout, version: str, has: Data) -> list[str]:
    others = {*slurm_versions.central(layout), *layout.compute}
    return [h for h in layout.login if h not in others and h in has and not fits(version, has[h])]


def _last(logins: Sequence[str]) -> list[str]:
    return [f"Last, once the nodes have it, Slurm moves on {compress(logins)}."] if logins else []


def make_plan(
    view: View, looks: Mapping[str, Data], selected: Collection[str], check_mode: bool
) -> dict[str, Any]:
    """Refuse what cannot work. `looks` has what the module found, or its error, by host.

    `selected` holds the hosts that --limit leaves in.
    """
    cluster, layout = view.cluster, view.cluster.layout.slurm()
    found = {host: look["found"] for host, look in looks.items() if "found" in look}
    has = _versions(view, found)
    targets = {h: t for h in layout.compute if h in cluster.surveys and (t := view.target(h))}
    stacks = {host: target["stack"] for host, target in targets.items()}
    version = slurm_versions.agreed((h, slurm_versions.of(s)) for h, s in stacks.items())
    slurm_versions.check_pins(layout, stacks, has)
    plan: dict[str, Any] = {"version": version, "steps": [], "logins": [], "lines": []}
    plan.update(left_out={}, touched=[])
    for host, each in found.items():
        if each["moving"] and not (version and major(version) == major(each["moving"])):
            raise InputError(
                f"{host}: the move to Slurm {each['moving']} was interrupted. Finish it with a "
                "release that names that version, or go back by hand, as docs/slurm-versions.md "
                "says."
            )
    if not version:
        return plan
    slurm_versions.check_step(version, has)
    first = slurm_versions.central(layout)
    due = [host for host in first if not _is_there(version, found.get(host), has.get(host))]
    if layout.controllers[0] in due:
        # Any backup that ran meanwhile would take over, and write to the state.
        due = [host for host in first if host in due or host in layout.controllers]
    logins = _logins(layout, version, has)
    logins += [h for h in layout.login if h not in logins + first and _is_broken(found.get(h))]
    for host in logins:
        if host not in selected or host not in found:
            plan["left_out"][host] = "unreachable" if host in selected else "not in --limit"
    plan["logins"] = [host for host in logins if host not in plan["left_out"]]
    if due or logins:
        plan["release"] = ", ".join(sorted({target["name"] for target in targets.values()}))
    _check_hosts(view, version, due, looks, selected)
    _check_offers(view, {host: found[host] for host in [*due, *plan["logins"]]})
    plan["steps"], plan["lines"] = order(layout, due), describe(layout, version, due, has)
    plan["touched"] = [host for host in due if found[host]["touched"]]
    if due and view.options.approved_slurm != version:
        given = view.options.approved_slurm
        wrong = f" It is {given!r} now." if given else ""
        if not check_mode:
            raise InputError(f"Nothing was changed. {plan['lines'][0]} {ask(version)}{wrong}")
        plan["lines"].append(ask(version))
    if due and (
        unknown := [
            host for host in cluster.records if host not in has and host not in cluster.workers
        ]
    ):
        plan["lines"].append(
            f"{compress(unknown)}: not reached, and no Slurm is on record. Taken to have the "
            "controller's."
        )
    plan["last"] = _last(plan["logins"])
    return plan


def _versions(view: View, found: Mapping[str, Data]) -> dict[str, str]:
    """What a host says outranks what Slurm last heard from it, and that outranks the ledger."""
    cluster = view.cluster
    has = slurm_versions.recorded(cluster)
    for host in cluster.compute:
        if host not in cluster.surveys and view.state(host).get("version"):
            has[host] = view.state(host)["version"]
    return {**has, **{h: each["installed"] for h, each in found.items() if each["installed"]}}


def _is_broken(found: Data | None) -> bool:
    return bool(found and (found["moving"] or not found["whole"]))


def _is_there(version: str, found: Data | None, has: str | None) -> bool:
    return fits(version, has) and not _is_broken(found)


def _check_hosts(
    view: View, version: str, due: list[str], looks: Mapping[str, Data], selected: Collection[str]
) -> None:
    layout, refused = view.cluster.layout, []
    for host in due:
        look = looks.get(host, {})
        if host not in selected:
            refused.append((host, "not in --limit. Add it."))
        elif "found" not in look:
            refused.append((host, f"{look.get('msg') or 'no answer'}".rstrip(".") + "."))
        elif not look["found"]["installed"]:
            refused.append((host, "has no Slurm. Run 'site' with the release before this one."))
    if refused:
        raise InputError(
            f"Slurm {version} must reach the database and every controller before any node. "
            + " ".join(by_message(refused))
        )
    primary, goal = layout.controllers[0], major(version)
    if primary not in due or goal is None:
        return
    found = looks[primary]["found"]
    if dropped := slurm_settings.obsolete(found["settings"], goal):
        raise InputError(
            f"Slurm {version} would not start with the configuration on {primary}: "
            f"{' '.join(dropped)} Then run 'site' before 'upgrade'."
        )
    theirs = None if layout.database or found["moving"] else found["accounting"]
    if theirs is not None and (major(theirs) or (0, 0)) < goal:
        state = f"runs {theirs}" if theirs else "does not answer"
        raise InputError(
            f"The cluster's slurmdbd {state}, and must have Slurm {version} before the "
            "controllers do. Have it upgraded, or put its host in the group slurm_database."
        )


def _check_offers(view: View, found: Mapping[str, Data]) -> None:
    if obstacles := [(host, text) for host, each in found.items() for text in each["obstacles"]]:
        raise InputError(f"Slurm cannot be moved. {' '.join(by_message(obstacles))}")
    lacking = [(h, f"{text}.") for h, each in found.items() for text in each["no_way_back"][:1]]
    if lacking and not view.options.allow_no_way_back:
        raise InputError(
            f"{' '.join(by_message(lacking))} Slurm could not be put back by hand. Add the "
            "packages to the repositories, or go on with -e motley_allow_no_way_back=true."
        )


def login_steps(view: View, plan: Data) -> list[Step]:
    """Clients may not be newer than a slurmd that they start tasks on."""
    cluster, has = view.cluster, slurm_versions.recorded(view.cluster)
    behind = [
        host
        for host in cluster.compute
        if major(has.get(host)) != major(plan["version"]) and view.state(host)["healthy"]
        if host not in cluster.workers
    ]
    if behind or Progress(cluster.events).failed:
        return []
    return [{"host": host, "do": "move"} for host in plan["logins"]]


def beginning(steps: Sequence[Step], touched: Sequence[str] = ()) -> dict[str, Any]:
    """`now` is the step in hand. `touched` holds the hosts whose packages may have changed."""
    state = {"now": None, "queue": list(steps), "failed_step": False}
    return {**state, "stopped": [], "touched": list(touched)}


def advance(cluster: Cluster, state: Data, result: Data, timeout: int) -> Outcome:
    """Record how the step in hand went, and announce the next. The result is the next `state`."""
    outcome = Outcome()
    now, queue, failed = state["now"], state["queue"], state["failed_step"]
    stopped, touched = list(state["stopped"]), list(state["touched"])
    if now and (result.get("failed") or result.get("unreachable")):
        cause = str(result.get("msg")).removeprefix(f"{now['host']}: ").rstrip(".")
        outcome.note(now["host"], "failed", f"Slurm, {_DOING[now['do']]}: {cause}")
        # A login node's failure says nothing about the next one, nor a restart's.
        if not failed and now["do"] != "move":
            queue = _restarts(cluster.layout, stopped, touched)
        failed = True
    elif now:
        host, detail = now["host"], result.get("detail") or f"Slurm {result['installed']}"
        record = cluster.stored(host, "record")
        parts = {"record": {**record, "slurm": result["installed"]}} if record else {}
        arrived = now["do"] == "move" or (now["do"] == "start" and not failed)
        outcome.note(host, MOVED if arrived else "slurm done", detail, **parts)
    now = queue[0] if queue else None
    if now:
        outcome.note(now["host"], "slurm", _DOING[now["do"]])
        outcome.seconds = timeout if now["do"] in _SLOW else 0
        (touched if now["do"] == "install" else stopped).append(now["host"])
    outcome.result = {
        "now": now,
        "queue": queue[1:],
        "failed_step": failed,
        "timeout": timeout,
        "stopped": stopped,
        "touched": touched,
    }
    return outcome


def _restarts(layout: Layout, stopped: Collection[str], touched: Collection[str]) -> list[Step]:
    """After a failure, start again the old daemons whose data no new one can have converted."""
    if set(touched) & {*layout.controllers, *layout.compute}:
        return []
    hosts = [host for host in slurm_versions.central(layout) if host in stopped]
    return [{"host": h, "do": "start"} for h in hosts if not (touched and h in layout.database)]
