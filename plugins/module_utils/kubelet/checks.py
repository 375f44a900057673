"""What would keep workers from joining or serving their cluster. Nothing here reads a host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import versions
from .options import Options, is_node_name

Data = Mapping[str, Any]


class Worker(NamedTuple):
    found: Data  # The survey's.
    options: Options
    managed: bool
    version: str | None  # The one that it is to run; None for the API server's.

    @property
    def name(self) -> str:
        return str(self.found["node_name"] or self.options.node_name or self.found["hostname"])

    @property
    def joins(self) -> bool:
        return self.managed and not self.found["joined"]


def faults(
    workers: Mapping[str, Worker], others: Mapping[str, str], server: str, nodes: Data
) -> Iterator[tuple[str, str]]:
    """Yield hosts with their faults. `others` has the names of workers outside this run."""
    owners: dict[str, list[str]] = {}
    for host, name in {**others, **{host: each.name for host, each in workers.items()}}.items():
        owners.setdefault(name, []).append(host)
    for host, worker in workers.items():
        if fault := _name_fault(worker, owners[worker.name], nodes.get(worker.name)):
            yield host, fault
        if fault := worker.version and versions.skew(worker.version, server):
            yield host, fault
        if worker.joins and versions.minor(worker.version or server) < versions.DROP_INS_FROM:
            yield (
                host,
                (
                    f"Motley joins kubelets from 1.{versions.DROP_INS_FROM} on, and this is "
                    f"{worker.version or server}. Join it with kubeadm, and Motley adopts it."
                ),
            )


def _name_fault(worker: Worker, owners: list[str], node: Data | None) -> str | None:
    name, asked = worker.name, worker.options.node_name
    if asked and asked != name:
        return (
            f"kubelet_node_name is {asked!r}, but the kubelet has joined as {name!r}, and a Node "
            "cannot be renamed. Correct or remove the variable."
        )
    if not is_node_name(name):
        return (
            f"{'kubelet_node_name' if asked else 'The hostname'} is {name!r}, which no Node may be "
            "called. Set kubelet_node_name, with only letters, digits, dots and inner hyphens."
        )
    if len(owners) > 1:
        return (
            f"{' and '.join(sorted(owners))} would be the same Node, {name}. Give each its own "
            "hostname, or kubelet_node_name."
        )
    if worker.joins and node and not _is_same_machine(worker.found["ids"], node):
        return (
            f"The Node {name} is another machine's. Set kubelet_node_name; or, if that machine is "
            f"gone, run 'kubectl delete node {name}'."
        )
    if worker.managed and worker.found["joined"] and worker.found["running"] and node is None:
        return (
            f"The kubelet runs as {name}, and this cluster has no such Node. If the Node was "
            "deleted, restart the kubelet; if it is in another cluster, correct the inventory."
        )
    return None


def _is_same_machine(ours: Data, theirs: Data) -> bool:
    """The board's id outlives a reinstall, and tells clones apart; not every machine has one."""
    for key in ("systemUUID", "machineID"):
        if ours.get(key) and theirs.get(key):
            return bool(ours[key] == theirs[key])
    return False
