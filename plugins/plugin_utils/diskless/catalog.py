"""Which images there are, and which one each diskless node is to boot. All is from the ledger.

The note `image:DIGEST` holds an image's manifest. `images:RELEASE` holds {digest: hosts}, as the
playbook `image` last built that release, and `images:` the same for the technician's images.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import InputError
from ..cluster import Cluster

Data = Mapping[str, Any]
BASELINE = "baseline"
TECHNICIAN = ""  # In the place of a release's name, which is never empty.
_MANIFEST, _BUILT = "image:", "images:"


def manifests(notes: Data) -> dict[str, Data]:
    """Return each image's manifest by its digest."""
    return {k.removeprefix(_MANIFEST): v for k, v in notes.items() if k.startswith(_MANIFEST)}


def builds(notes: Data) -> dict[str, dict[str, list[str]]]:
    """Return {digest: hosts} for each release, and for TECHNICIAN."""
    return {k.removeprefix(_BUILT): v for k, v in notes.items() if k.startswith(_BUILT)}


def manifest_note(digest: str) -> str:
    return _MANIFEST + digest


def build_note(release: str) -> str:
    return _BUILT + release


def built_for(notes: Data, release: str) -> dict[str, str]:
    """Return the digest that each host has under a release."""
    found = notes.get(build_note(release)) or {}
    return {host: digest for digest, hosts in found.items() for host in hosts}


def of_stack(stack: Data | None) -> str | None:
    digest: str | None = (stack or {}).get("image", {}).get("digest")
    return digest


def stack_of(notes: Data, digest: str) -> dict[str, Any]:
    """An image is its nodes' whole stack."""
    manifest = notes.get(manifest_note(digest))
    if not manifest:
        raise InputError(
            f"The ledger has no image {digest}. It may have been pruned: run the playbook 'image'."
        )
    return {**manifest["stack"], "image": {"digest": digest}}


def assignments(cluster: Cluster, targets: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the image that each host is to boot now, or None if it has none.

    `targets` has each diskless host's motley_release, for those that have yet to be configured.
    """
    names = {TECHNICIAN, *(name or BASELINE for name in targets.values())}
    built = {name: built_for(cluster.notes, name) for name in names}
    found = {}
    for host, name in targets.items():
        step = cluster.stored(host, "step") or {}
        if (cluster.stored(host, "hold") or {}).get("technician"):
            found[host] = built[TECHNICIAN].get(host)
        elif step.get("dirty"):
            way = "target" if step["state"] == "changing" else "fallback"
            found[host] = of_stack(step[way]["stack"])
        else:
            found[host] = of_stack(cluster.stack(host)) or built[name or BASELINE].get(host)
    return found


def needed(cluster: Cluster) -> set[str]:
    """Return the images that a node runs, is on its way to, or would be rolled back to."""
    stacks = []
    for host in cluster.listed:
        release, step = (cluster.stored(host, part) or {} for part in ("release", "step"))
        back = (release.get("previous") or {}).get("fallback")
        for each in (release, back, step.get("target"), step.get("fallback")):
            stacks.append((each or {}).get("stack"))
    return {digest for stack in stacks if (digest := of_stack(stack))}
