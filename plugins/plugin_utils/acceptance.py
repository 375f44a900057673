"""Take the operator's word that a node is meant to be as it is now."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import InputError
from . import changes, records
from .changes import Change
from .cluster import Cluster


def accept(
    cluster: Cluster, host: str, by: str, loss: bool = False
) -> tuple[dict[str, Any], list[Change]]:
    """Return a visited host's new record, and the changes that are accepted with it."""
    live, stored = cluster.surveys[host]["hardware"], cluster.stored(host, "record")
    if not stored:
        raise InputError(f"{host} has no record yet, so there is nothing to accept. Run 'site'.")
    if undeclared := cluster.not_as_declared(host, live):
        raise InputError(
            f"{host} {'; '.join(undeclared)}. Repair the node, or correct its declaration."
        )
    if broken := records.faults(records.first_record(live), live):
        raise InputError(
            f"{host}: {'; '.join(broken)}. No record can make that right. Repair the card, or "
            "take it out."
        )
    now = {k: v for k, v in changes.tested(cluster.records[host]).items() if k != "hardware"}
    record = changes.accepted(host, {**stored, **now}, live, by, cluster.now, loss=loss)
    return record, changes.to_accept(stored, live)
