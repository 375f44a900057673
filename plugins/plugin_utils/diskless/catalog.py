"""Which images there are, and which one each diskless node is to boot. All is from the ledger.

The note `image:DIGEST` holds an image's manifest. `images:RELEASE` holds {digest: hosts}, as the
playbook `image` last built that release, and `images:` the same for the technician's images.
`defined:RELEASE` lists the digests of the release's definitions that those were built from.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...module_utils.errors import InputError

if TYPE_CHECKING:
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


def definition_note(release: str) -> str:
    return f"defined:{release}"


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
    # The digest vouches for the packages.
    return {**manifest["stack"], "packages": {}, "image": {"digest": digest}}


def as_image(cluster: Cluster, host: str, release: Data, definition: str | None) -> dict[str, Any]:
    """Return a release's {name, stack} for a diskless host. It names no image if none is built.

    `definition` is the digest that `releases.resolve` gave, or None for the baseline.
    """
    name, stack = release["name"], release["stack"]
    current = not definition or definition in (cluster.notes.get(definition_note(name)) or [])
    digest = of_stack(stack) or (cluster.images.get(name, {}).get(host) if current else None)
    known = digest and manifest_note(digest) in cluster.notes
    found = (
        stack_of(cluster.notes, digest) if digest and known else {"driver": None, "packages": {}}
    )
    firmware = {"firmware": stack["firmware"]} if "firmware" in stack else {}
    return {"name": name, "stack": {**found, **firmware}}


def assignments(cluster: Cluster, targets: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the image that each host is to boot now, or None if it has none.

    `targets` has each diskless host's motley_release, for those that have yet to be configured.
    """
    return {
        host: cluster.images.get(TECHNICIAN, {}).get(host)
        if (cluster.stored(host, "hold") or {}).get("technician")
        else for_work(cluster, host, name)
        for host, name in targets.items()
    }


def for_work(cluster: Cluster, host: str, target: str | None) -> str | None:
    """Return the image that a host boots unless a technician has it."""
    step, hold = (cluster.stored(host, part) or {} for part in ("step", "hold"))
    if step.get("dirty"):  # Only the rollout that has it in hand sends it to an unproven image.
        return of_stack(step["fallback"]["stack"])
    name = str(target or BASELINE).strip()
    if name not in cluster.images:  # motley_release may be in another case than its definition.
        name = next((each for each in cluster.images if each.lower() == name.lower()), name)
    recorded, built = of_stack(cluster.stack(host)), cluster.images.get(name, {}).get(host)
    # As in joining.held_release, a node that has never served, or has new cards, gets the target.
    anew = hold.get("why") in ("joining", "differs") or hold.get("anew")
    return (built or recorded) if anew else (recorded or built)


def needed(cluster: Cluster) -> set[str]:
    """Return the images that a node runs, is on its way to, or would be rolled back to."""
    stacks = []
    for host in cluster.listed:
        release, step = (cluster.stored(host, part) or {} for part in ("release", "step"))
        back = (release.get("previous") or {}).get("fallback")
        for each in (release, back, step.get("target"), step.get("fallback")):
            stacks.append((each or {}).get("stack"))
    return {digest for stack in stacks if (digest := of_stack(stack))}
