"""What `plan` and `report` say of the Kubernetes workers, and the fragments that they write."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ...module_utils.kubelet.versions import skew
from ..contracts import Contract
from ..eligibility import objections
from ..fleet import parse_fleet
from ..kubernetes import fragments, operator
from ..kubernetes.workloads import missing
from ..reports import by_message
from ..rollout import draining
from .forecast import Outlook


def foresee(view: Outlook, drained: Collection[str], down: Collection[str]) -> dict[str, Any]:
    """Return `notes`, why the upgrade would be `refused`, and the objection to the `operator`."""
    server, hosts = view.kubernetes.get("version"), view.workers.hosts
    versions = {h: view.targets[h]["stack"].get("kubelet", {}) for h in hosts if h in view.targets}
    refused = [
        (host, why)
        for host, wanted in versions.items()
        if server and wanted.get("version") and (why := skew(wanted["version"], server))
    ]
    return {
        "notes": draining.warnings(view, [host for host in hosts if host in drained]),
        "refused": " ".join(by_message(refused))
        or missing(view.options.workloads, view.kubernetes),
        "operator": operator.objection(
            view.kubernetes.get("others"),
            view.fleet,
            view.options.workloads,
            {host: view.cluster.worker_name(host) for host in hosts},
            list(down),
            view.options.budget,
        ),
    }


def files(view: Outlook, stated: Collection[str]) -> dict[str, str]:
    """Return every contract's fragments. Those in `stated` give their own count."""
    found: dict[str, str] = {}
    for contract in view.contracts if view.workers.hosts else ():
        if contract.scheduler != "slurm":
            live = view.kubernetes.get("sources", {}).get(contract.name, {})
            live = live if "selector" in live else {}
            own = contract._replace(counted=contract.name in stated or not contract.source)
            found.update(fragments.files(own, _classes(view, contract), **live))
    return found


def _classes(view: Outlook, contract: Contract) -> list[fragments.Class]:
    """A class stands as the best of its nodes does."""
    cluster, found = view.cluster, {}
    fleet = cluster.fleet()
    seen = {(cluster.class_of[h], repr(cluster.stack(h))): h for h in reversed(view.workers.hosts)}
    for host, node in parse_fleet({host: fleet[host] for host in seen.values()}).items():
        name, stack = cluster.class_of[host], cluster.stack(host)
        if objections(contract, node) or not cluster.evidence.counts(name, contract.name, stack):
            continue
        passed = cluster.evidence.qualifies(name, contract.name, stack)
        standing = fragments.QUALIFIED if passed else fragments.CANDIDATE
        section = view.workers.section(host, None if stack else view.targets.get(host))
        found[name] = fragments.Class(
            name, node.pool, view.workers.hardware(host), section, standing
        )
    return list(found.values())
