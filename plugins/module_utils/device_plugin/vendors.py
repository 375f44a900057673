"""The plugins that Motley knows, and which plugin serves each card."""

from __future__ import annotations

from typing import NamedTuple

from ..hardware.kinds import VENDORS
from ..part import Data


class Vendor(NamedTuple):
    kind: str | None = None  # Of the cards that its plugin hands out.
    repository: str = "registry.example.org/device-plugin"
    pinned: str | None = None  # The default tag and digest.
    resource: str | None = None  # None where the site has to say.


KNOWN = {
    "nvidia": Vendor(
        "gpu",
        "nvcr.io/nvidia/k8s-device-plugin",
        "v0.18.2@sha256:b5788e29e7ae5272de8de863ebe386d6611e608421a6ecc5b4e7d5952aba637f",
        "nvidia.com/gpu",
    ),
    "amd": Vendor(
        "gpu",
        "docker.io/rocm/k8s-device-plugin",
        "1.31.0.10@sha256:0555caf9ccc1cf407b353d1aade87d4598059f87a784085aafe3ece19405b612",
        "amd.com/gpu",
    ),
    "intel": Vendor(
        "gpu",
        "docker.io/intel/intel-gpu-plugin",
        "0.35.0@sha256:34697f9c286857da986381595ac2a693524a83c831955247dae47dfda4d2f526",
        "gpu.intel.com/i915",
    ),
    # Its resource is named after the shell that the card runs.
    "xilinx": Vendor("fpga", "public.ecr.aws/xilinx_dcg/k8s-device-plugin"),
}


def row(vendor: str) -> Vendor:
    return KNOWN.get(vendor, Vendor())


def cards(hardware: Data) -> dict[str, list[Data]]:
    """Sort the cards that pods can have by plugin. Intel's FPGAs, say, go under intel_fpga."""
    found: dict[str, list[Data]] = {}
    for card in hardware.get("accelerators") or []:
        vendor = card.get("vendor") or VENDORS.get((card.get("pci_id") or "")[:4])
        if vendor and card.get("driver") != "vfio-pci":
            served, kind = row(vendor).kind, card.get("kind")
            name = f"{vendor}_{kind}" if served and kind and kind != served else vendor
            found.setdefault(name, []).append(card)
    return dict(sorted(found.items()))


def usual_resource(vendor: str, card: Data) -> str | None:
    if vendor == "intel" and card.get("driver") == "xe":
        return "gpu.intel.com/xe"
    return row(vendor).resource
