"""Which diskless nodes are not on the image that the ledger holds them to."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.errors import InputError, MotleyError
from ...module_utils.node_image.part import PART
from .. import holds, joining
from ..cluster import Cluster
from ..reports import by_message
from . import catalog


def astray(cluster: Cluster, hosts: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return why `site` leaves each such visited host alone, and why it fails on others.

    It never switches an image. What it wrote would be lost at the reboot that is due.
    """
    left, failed = {}, {}
    for host in hosts:
        survey, hold = cluster.surveys[host], cluster.stored(host, "hold") or {}
        if hold.get("technician"):
            left[host] = "a technician has it, so it is left alone."
        elif cluster.stored(host, "step"):
            if cluster.stored(host, "step")["dirty"]:
                left[host] = "in the middle of an upgrade, so it is left alone. Run 'upgrade'."
        elif release := joining.held_release(cluster, host):
            wanted = release["stack"].get("image", {})
            try:
                PART.check(wanted, {}, survey)
            except MotleyError as error:
                failed[host] = str(error)
                continue
            for text in PART.departures(wanted, survey):
                new = not cluster.stored(host, "release") or hold.get("why") in holds.DUE
                (failed if new else left)[host] = (
                    f"{text}, so it was not configured. Its agent reboots it once it is empty and "
                    f"the playbook 'image' has run with release {release['name']}."
                )
    return left, failed


def abandoned(cluster: Cluster) -> dict[str, str]:
    """Return the way back for each node that a rollout left on its way to another image."""
    steps = {host: cluster.stored(host, "step") or {} for host in cluster.layout.diskless}
    return {
        host: digest
        for host, step in steps.items()
        if step.get("dirty") and (digest := catalog.of_stack(step["fallback"]["stack"]))
    }


def for_technician(cluster: Cluster, hosts: Sequence[str]) -> dict[str, str]:
    """Return each host's technician image."""
    built = cluster.images.get(catalog.TECHNICIAN, {})
    refused = [
        (host, "it has no technician image. Run the playbook 'image' first.")
        if host in cluster.diskless
        else (host, "only a node in the group diskless can boot the technician image.")
        for host in hosts
        if host not in built or host not in cluster.diskless
    ]
    if refused:
        raise InputError(f"Nothing was drained. {' '.join(by_message(refused))}")
    return {host: built[host] for host in hosts}
