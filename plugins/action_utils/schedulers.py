"""Ask both schedulers as if they were one. The task's own host is `Layout.head`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.kubernetes.names import NODE
from ..module_utils.values import parse_text
from ..plugin_utils.kubernetes import workloads
from ..plugin_utils.rollout.options import SETTINGS, parse_options
from . import remote
from .cluster import ClusterAction

_BY_NODE = ("drain", "end", "hold", "labels", "reserve", "resume", "run", "watch")
# While both are waited for, each in turn.
_TURN_SECONDS = 10


def on_control(action: ClusterAction, module: str, **args: Any) -> dict[str, Any]:
    """Run a module where kubectl is."""
    host, path = action.whole_layout.control[0], action.setting("motley_kubeconfig")
    args["kubeconfig"] = parse_text(path, "motley_kubeconfig") if path else None
    if host == action._task.delegate_to:
        return action.call(module, **args)
    return remote.call(action, host, module, **args)


def coverage(action: ClusterAction) -> dict[str, Any]:
    options = parse_options(action.settings(SETTINGS))
    return workloads.coverage(options.workloads, options.budget["accept_shortfall"])


def ask(action: ClusterAction, only: str | None = None, **args: Any) -> dict[str, Any]:
    """Take the arguments of the module `scheduler`, and give its answer."""
    layout = action.whole_layout
    if only == "slurm" or not layout.workers:
        return action.call("scheduler", **args)
    slurms, theirs = _share(args, kubernetes=False), _share(args, kubernetes=True)
    if only == "kubernetes" or not layout.controllers:
        return on_control(action, "scheduler", coverage=coverage(action), **theirs)
    if slurms.get("watch") and theirs.get("watch"):
        slurms["timeout"] = theirs["timeout"] = min(args.get("timeout", 0), _TURN_SECONDS)
    elif args.get("timeout"):
        (slurms if theirs.get("watch") else theirs)["timeout"] = 0
    first = action.call("scheduler", **slurms)
    second = on_control(action, "scheduler", coverage=coverage(action), **theirs)
    return {
        **second,
        "changed": first["changed"] or second["changed"],
        "changed_nodes": first["changed_nodes"] + second["changed_nodes"],
        **{key: {**first[key], **second[key]} for key in ("outputs", "ended", "states")},
        "jobs": None if first["jobs"] is None else {**first["jobs"], **second["jobs"]},
    }


def _share(args: Mapping[str, Any], kubernetes: bool) -> dict[str, Any]:
    found = dict(args)
    for key in _BY_NODE:
        if given := args.get(key):
            mine = [node for node in given if node.startswith(NODE) == kubernetes]
            found[key] = {node: given[node] for node in mine} if isinstance(given, dict) else mine
    return found
