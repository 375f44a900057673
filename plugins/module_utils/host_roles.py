"""Every role that configures the host under the scheduler."""

from __future__ import annotations

from .host_role import HostRole

HOST_ROLES: tuple[HostRole, ...] = ()
