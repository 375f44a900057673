"""Which of the host roles' packages an image lacks."""

from __future__ import annotations

import glob
from collections.abc import Collection

from .. import distribution
from ..command import which
from ..host_role import Need
from ..host_roles import HOST_ROLES
from ..netboot import protocol
from ..node_agent import look
from ..packages import manager
from ..part import Data


def is_met(need: Need, installed: Collection[str]) -> bool:
    shown = (glob.glob(each) if each.startswith("/") else which(each) for each in need.programs)
    return any(name in installed for name in need.names) or any(shown)


def lacking(wishes: Data, hardware: Data) -> dict[str, list[str]]:
    """On a node: name, by role, the packages that the role cannot do without."""
    if look.note().get("kind") == protocol.TECHNICIAN:  # No role is meant to run there.
        return {}
    system = distribution.current()
    required = [
        (role.key, need)
        for role in HOST_ROLES
        if wishes.get(role.key)
        for need in role.needs(wishes[role.key], hardware, system)
        if need.required
    ]
    installed = manager.installed() if required else {}
    found: dict[str, list[str]] = {}
    for key, need in required:
        if not is_met(need, installed):
            found.setdefault(key, []).append(need.names[0])
    return found
