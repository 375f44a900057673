"""Every role that configures the host under the scheduler."""

from __future__ import annotations

from .host_role import HostRole
from .slurm_host.role import ROLE as SLURM_HOST
from .slurmdbd.role import ROLE as SLURMDBD
from .storage_role.role import ROLE as STORAGE
from .tuning.role import ROLE as TUNING

HOST_ROLES: tuple[HostRole, ...] = (SLURM_HOST, SLURMDBD, TUNING, STORAGE)
