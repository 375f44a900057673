"""What a step of a rollout asks of the diskless nodes among those in hand."""

from __future__ import annotations

from typing import Any

from .ledger import Outcome
from .view import View


def orders(view: View, outcome: Outcome) -> dict[str, Any]:
    """Return each host's image, and a drain for those that may so far be only reserved."""
    images, rebooting = {}, {}
    for host, work in outcome.result["work"].items():
        if host in view.cluster.diskless and (work["apply"] or {}).get("image"):
            images[host] = work["apply"]["image"]["digest"]
            step = outcome.nodes[host]["step"]
            if step["state"] == "changing":
                rebooting[work["node"]] = f"moving to {step['target']['name']}"
    return {"images": images, "rebooting": rebooting}
