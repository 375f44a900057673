"""Which host plays which part, from the inventory's groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.values import suggest

GROUPS = (
    "slurm_controller",
    "slurm_database",
    "slurm_compute",
    "slurm_login",
    "kubernetes_control",
    "kubernetes_worker",
)


class Layout(NamedTuple):
    controllers: list[str]
    compute: list[str]  # Slurm's nodes, and then the workers.
    login: list[str]
    state_host: str
    database: Sequence[str] = ()
    control: Sequence[str] = ()  # Motley runs kubectl on the first, and configures none.
    workers: Sequence[str] = ()
    diskless: Sequence[str] = ()  # Those that boot Motley's images.

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([*self.controllers, *self.database, *self.compute, *self.login]))

    @property
    def head(self) -> str:
        """The host that a task for the schedulers is sent to."""
        return [*self.controllers, *self.control][0]

    def slurm(self) -> Layout:
        """Return the layout as if there were no Kubernetes."""
        workers = set(self.workers)
        compute = [host for host in self.compute if host not in workers]
        return self._replace(compute=compute, control=[], workers=[])


def netbooted(groups: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """Without a boot server of Motley's, the group diskless holds nodes that the site boots."""
    return groups.get("diskless", []) if groups.get("boot_server") else []


def parse_layout(groups: Mapping[str, Sequence[str]], state_host: object) -> Layout:
    controllers, database, compute, login, control, workers = (
        [str(host) for host in groups.get(group, [])] for group in GROUPS
    )
    slurm = {*controllers, *database, *compute, *login}
    needed = []
    if slurm or not (control or workers):
        needed += [
            ("slurm_controller", controllers, "the host that is to run slurmctld"),
            ("slurm_compute", compute, "the nodes that are to run jobs"),
        ]
    if workers or (control and not slurm):
        needed += [
            ("kubernetes_control", control, "a host whose kubectl reaches the cluster"),
            ("kubernetes_worker", workers, "the nodes that are to run pods"),
        ]
    for group, hosts, job in needed:
        if not hosts:
            others = ", ".join(sorted(set(groups) - {"all", "ungrouped", group})) or "none"
            raise InputError(
                f"The inventory has no host in the group {group} (its other groups: {others}). "
                f"Put {job} in it."
            )
    if both := sorted(slurm.intersection(workers)):
        raise InputError(
            f"{', '.join(both)}: in kubernetes_worker and in one of Slurm's groups, and a node "
            "can be drained by one scheduler only. Take it out of one."
        )
    known, first = groups.get("all", []), [*controllers, *control][0]
    if state_host and state_host not in known:
        raise InputError(
            f"motley_state_host is {state_host!r}, which is not in the inventory."
            f"{suggest(state_host, known)} Name a host, or unset it to use {first}."
        )
    home = str(state_host or first)
    diskless = [str(host) for host in netbooted(groups)]
    return Layout(controllers, compute + workers, login, home, database, control, workers, diskless)
