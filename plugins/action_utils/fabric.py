"""Fetch the scan that topology.conf is made from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import InputError
from ..module_utils.slurm import fabric
from ..module_utils.values import parse_text, suggest
from ..plugin_utils.slurm_topology import source
from .cluster import ClusterAction


def scan(action: ClusterAction, options: Mapping[str, Any]) -> dict[str, Any] | None:
    what = source(options)
    if what is None or what == "slurm_switches":
        return None
    name = parse_text(options[what], what)
    if what == "slurm_ibnetdiscover_file":
        try:
            text = action.read_file(name).decode(errors="replace")
        except (AnsibleError, OSError):
            raise InputError(
                f"{what} is {name!r}, which is no file on the Ansible controller. Correct it."
            ) from None
        return fabric.parse(text, f"{what} ({name})")
    if name not in (known := action.group("all")):
        raise InputError(
            f"{what} is {name!r}, which is not in the inventory.{suggest(name, known)} "
            "Name a host that is on the fabric."
        )
    result = action.variable("__slurm_fabric") or {}
    if result.get("skipped"):
        raise InputError(f"{what} is set for only some hosts. Set it for the group 'all'.")
    found: dict[str, Any] = result.get("fabric") or {"error": f"{name}: {result.get('msg')}"}
    return found
