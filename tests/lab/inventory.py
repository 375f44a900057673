"""The Ansible inventory of a running lab."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .files import write
from .machines import Machine

# A light node has no cgroups, and fewer real CPUs than it shows.
_SLURM_SETTINGS = {
    "SlurmdParameters": "config_overrides",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
}
# slurmd gives up if it has to detect cgroups and finds none. Slurm 22.05 cannot disable the
# plugin, but never uses it under the settings above.
_CGROUP_PLUGIN = {"bookworm": "cgroup/v1", "trixie": "disabled", "testing": "disabled"}


def write_inventory(
    directory: Path, machines: Sequence[Machine], ssh_config: Path, suite: str
) -> None:
    variables = {
        "ansible_user": "root",
        "ansible_ssh_args": f"-F {ssh_config}",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "slurm_settings": _SLURM_SETTINGS,
        "slurm_cgroup_settings": {"CgroupPlugin": _CGROUP_PLUGIN[suite]},
    }
    members: dict[str, dict[str, object]] = {"slurm_controller": {}, "slurm_compute": {}}
    for m in machines:
        if m.pool:
            members["slurm_compute"][m.name] = {"ansible_host": m.address, "motley_pool": m.pool}
        elif m.group:
            members.setdefault(m.group, {})[m.name] = {"ansible_host": m.address}
    groups = {name: {"hosts": hosts} for name, hosts in members.items()}
    lines = _yaml({"all": {"vars": variables, "children": groups}})
    write(directory / "hosts.yml", "---\n" + "".join(lines))


def _yaml(mapping: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for key, value in mapping.items():
        if isinstance(value, Mapping) and value:
            yield f"{indent}{key}:\n"
            yield from _yaml(value, indent + "  ")
        else:
            yield f"{indent}{key}: {json.dumps(value)}\n"
