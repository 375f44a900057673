"""Switch diskless nodes' images through the boot servers and the BMCs."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..module_utils.errors import MotleyError
from ..module_utils.netboot.protocol import short
from ..module_utils.values import parse_duration
from ..plugin_utils.diskless import catalog, switching
from ..plugin_utils.reports import by_message
from ..plugin_utils.rollout.view import View
from . import bmc, boot
from .cluster import ClusterAction


def timeout(action: ClusterAction) -> int:
    name = "motley_boot_timeout"
    return parse_duration(action.setting(name) or "20m", name)


def check(action: ClusterAction, view: View, hosts: Sequence[str]) -> list[str]:
    """Before any drain: refuse the images that could not be booted, and return warnings."""
    targets = {host: view.target(host) or {} for host in hosts if host in view.cluster.diskless}
    images = {h: digest for h, t in targets.items() if (digest := catalog.of_stack(t["stack"]))}
    if not images:
        return []
    timeout(action)
    boot.refuse_unfit(view.cluster, action, images)
    try:
        for server in boot.servers(action):
            boot.send(action, server, "check_ins", {"keys": []})
    except MotleyError as error:
        raise MotleyError(
            f"Nothing was drained, since every boot server must learn of each new image. {error}"
        ) from None
    text = "has no bmc_address, so it must be reset by hand if its new image does not boot."
    return by_message([(host, text) for host in images if not bmc.has(action, host)])


class Hands:
    def __init__(self, action: ClusterAction, fence: Mapping[str, Any] | None) -> None:
        self._action, self._fence = action, fence

    def assign(self, images: Mapping[str, str]) -> None:
        boot.assign(self._action, images, self._fence)
        for host, digest in images.items():
            Display().display(f"motley: {host} is assigned image {short(digest)}")

    def check_ins(self, hosts: Sequence[str]) -> Mapping[str, switching.CheckIn]:
        try:
            return boot.check_ins(self._action, hosts)
        except MotleyError as error:  # The servers may answer again before the time is up.
            self._action.warn([str(error)])
            return {}

    def cycle(self, host: str) -> str | None:
        self._action.stop_if_orphaned()
        try:
            if not bmc.has(self._action, host):
                return "it has no bmc_address"
            bmc.power(self._action, host, "cycle")
        except MotleyError as error:
            return f"its BMC failed: {str(error).rstrip('.')}"
        Display().display(f"motley: {host} has had a power cycle")
        return None

    def now(self) -> float:
        return time.monotonic()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)
        self._action.stop_if_orphaned()


def silent(action: ClusterAction, hosts: Collection[str]) -> list[str]:
    """Return the hosts whose agents cannot be counted on to reboot them."""
    said = boot.check_ins(action, list(hosts))

    def is_heard(host: str) -> bool:
        name = "node_agent_interval"
        interval = parse_duration(action.host_variable(host, name) or "30s", f"{host}: {name}")
        return host in said and bool(said[host]["age"] <= 3 * interval + 30)

    return [host for host in hosts if not is_heard(host)]
