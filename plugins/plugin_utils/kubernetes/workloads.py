"""Contracts under Kubernetes: whose pods are whose, and counts that come from a live object."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils.errors import InputError
from ...module_utils.kubernetes.gate_pods import CONTAINER_KEYS, SPEC_KEYS
from ...module_utils.values import parse_count, parse_list, parse_mapping, parse_text
from ..contracts import parse_source
from ..fleet import parse_scheduler

Data = Mapping[str, Any]
_LISTS = ("env", "envFrom", "imagePullSecrets", "volumeMounts", "volumes")


def coverage(workloads: Mapping[str, Data], waived: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return the workloads that room is kept for, as the scheduler takes them."""
    found = {}
    for name, contract in workloads.items():
        what, stated = f"Workload {name}", contract.get("replicas")
        source = parse_source(contract, what)
        floor = None if stated is None else parse_count(stated, f"{what}: replicas")
        slurms = parse_scheduler(contract.get("scheduler"), f"{what}: scheduler") == "slurm"
        if (source or floor) and not slurms:
            found[name] = {
                "source": source and list(source),
                "floor": 0 if name in waived else floor,
            }
    return found


def counted(workloads: Mapping[str, Data], sources: Mapping[str, Data]) -> dict[str, Data]:
    """Give each contract that states no count the size of its source."""
    return {
        name: {**contract, "replicas": sources[name]["size"]}
        if name in sources and contract.get("replicas") is None
        else contract
        for name, contract in workloads.items()
    }


def missing(workloads: Mapping[str, Data], answer: Data) -> str | None:
    """Say which contracts name an object that the cluster does not have."""
    sources = {name: parse_source(workloads[name], name) for name in answer.get("missing", ())}
    said = [
        f"Workload {name} names the {source.kind} {source.namespace}/{source.name}, which the "
        "cluster does not have."
        for name, source in sources.items()
        if source
    ]
    return " ".join([*said, "Create it, or correct the contract."]) if said else None


def unread(workloads: Mapping[str, Data]) -> dict[str, Any]:
    """Stand in for Kubernetes' answer where nothing is drained: each live count is 0."""
    live = [name for name, each in coverage(workloads, ()).items() if each["floor"] is None]
    return {"sources": {name: {"size": 0} for name in live}}


def pod_extras(name: str, contract: Data) -> dict[str, Any]:
    """Read the contract's `pod`. The API server judges what is inside its lists."""
    what = f"Workload {name}: pod"
    given = parse_mapping(contract.get("pod"), what, ("namespace", *SPEC_KEYS, *CONTAINER_KEYS))
    if given and not contract.get("image"):
        raise InputError(f"{what} is for the pods of the workload's image. Give it an 'image'.")
    found: dict[str, Any] = {}
    for key, value in given.items():
        where = f"{what}.{key}"
        if value is None:
            continue
        if key in _LISTS:
            found[key] = [parse_mapping(item, where) for item in parse_list(value, where)]
        else:
            found[key] = (parse_mapping if key == "securityContext" else parse_text)(value, where)
    return found
