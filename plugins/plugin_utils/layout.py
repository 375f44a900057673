"""Which host plays which part, from the inventory's groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.values import suggest

GROUPS = ("slurm_controller", "slurm_database", "slurm_compute", "slurm_login")


class Layout(NamedTuple):
    controllers: list[str]
    compute: list[str]
    login: list[str]
    state_host: str
    database: Sequence[str] = ()

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([*self.controllers, *self.database, *self.compute, *self.login]))


def parse_layout(groups: Mapping[str, Sequence[str]], state_host: object) -> Layout:
    controllers, database, compute, login = (
        [str(host) for host in groups.get(group, [])] for group in GROUPS
    )
    for group, hosts, job in (
        ("slurm_controller", controllers, "the host that is to run slurmctld"),
        ("slurm_compute", compute, "the nodes that are to run jobs"),
    ):
        if not hosts:
            others = ", ".join(sorted(set(groups) - {"all", "ungrouped", group})) or "none"
            raise InputError(
                f"The inventory has no host in the group {group} (its other groups: {others}). "
                f"Put {job} in it."
            )
    known = groups.get("all", [])
    if state_host and state_host not in known:
        raise InputError(
            f"motley_state_host is {state_host!r}, which is not in the inventory."
            f"{suggest(state_host, known)} Name a host, or unset it to use {controllers[0]}."
        )
    return Layout(controllers, compute, login, str(state_host or controllers[0]), database)
