"""The hosts that power saving has off: which they are, and how a playbook gets them back."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils.values import parse_flag
from ..plugin_utils import slurm_power
from ..plugin_utils.hostlist import abbreviate
from . import bmc, remote
from .cluster import ClusterAction

LEASE = 3600  # Seconds for which a killed run still keeps nodes awake.
_SLICE = 45
_SERVING_GROUPS = (
    *("slurm_controller", "slurm_database", "slurm_login"),
    *("boot_server", "monitoring", "kubernetes_control"),
)
# Host variables that make a node a server, and cluster-wide ones that name such a host.
_SERVICES = ("storage_exports", "storage_nvme_targets")
_SERVICE_FLAGS = ("rdma_subnet_manager", "timesync_serve", "slurmrestd_enabled")
_NAMED = ("munge_key_host", "slurm_ibnetdiscover_host")


def switch(action: ClusterAction) -> bool | None:
    """Return slurm_power_saving. With None, no controller need be asked."""
    if not action.group("slurm_controller"):
        return None
    return slurm_power.switch(action.setting(slurm_power.SWITCH))


def may_sleep(action: ClusterAction) -> list[str]:
    """Return the compute nodes that have a BMC, and that no other host depends on."""
    compute = action.group("slurm_compute")
    needed = {host for group in _SERVING_GROUPS for host in action.group(group)}
    needed.update([action.layout.state_host, *action.copied.hosts[:1]])
    needed.update(str(action.setting(name)) for name in _NAMED)
    needed.update(str(action.host_variable(host, "bmc_host")) for host in compute)

    def is_exempt(host: str) -> bool:
        if any(action.host_variable(host, name) for name in _SERVICES):
            return True
        return any(
            parse_flag(action.host_variable(host, name) or False, f"{host}: {name}")
            for name in (slurm_power.EXEMPT, *_SERVICE_FLAGS)
        )

    return [h for h in compute if h not in needed and not is_exempt(h) and bmc.has(action, h)]


def _ask(action: ClusterAction, **args: Any) -> dict[str, Any]:
    return remote.call(action, action.group("slurm_controller")[0], "sleepers", **args)


def holder(action: ClusterAction, purpose: str) -> str:
    """Name a lease, so that a run which is repeated takes over that of the one that failed."""
    return f"{purpose} of {action.variable('ansible_limit') or 'all'}, by {action.operator}"


def look(
    action: ClusterAction, keep: Collection[str] | None = None, name: str | None = None
) -> dict[str, Any]:
    """Return each state of those `asleep`, those of them `claimed`, and the `silent` BMCs.

    First, `keep` becomes the hosts that this run lets nobody power down, by the lease that it
    has, or that has this `name`.
    """
    if keep is None:
        return _ask(action)
    name = name or (action.variable("__motley_sleep") or {}).get("holder")
    return _ask(action, keep=sorted(keep), holder=name or holder(action, "visit"), seconds=LEASE)


def unclaimed(found: Mapping[str, Any]) -> list[str]:
    """Return the sleepers that may be woken unnamed. Somebody may have a drained one open."""
    return sorted(found["asleep"].keys() - found["claimed"])


def wake(action: ClusterAction, hosts: Collection[str]) -> dict[str, str]:
    """Have Slurm wake sleepers, at its rate. Return the state of each that did not register."""
    if not hosts:
        return {}
    Display().display(f"motley: waking {abbreviate(list(hosts))}.")
    began = time.monotonic()
    failed: dict[str, str] = {}
    while True:
        found = _ask(action, wake=sorted(hosts), seconds=_SLICE)
        failed.update(found["down"])
        if not found["waking"] or time.monotonic() - began > found["patience"]:
            return {**failed, **found["waking"]}


def settle(action: ClusterAction, hosts: Collection[str]) -> Mapping[str, str]:
    """Wait until Slurm is switching none of the hosts off, and return those that sleep.

    After that, a drained one can be switched on through its BMC, and stays on: it need not run
    slurmd, and power saving neither switches it nor times it out.
    """
    while switch(action) is not None:
        asleep = {host: state for host, state in look(action)["asleep"].items() if host in hosts}
        # Slurm ends that state by its own clock, at SuspendTimeout.
        if not any("POWERING_DOWN" in state for state in asleep.values()):
            return asleep
        time.sleep(5)
    return {}
