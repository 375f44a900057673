"""Every part of a node's stack, and how a stack holds their sections."""

from __future__ import annotations

from typing import Any

from .amdgpu.part import PART as AMDGPU
from .container_runtime.part import PART as CONTAINER_RUNTIME
from .device_plugin.part import PART as DEVICE_PLUGIN
from .firmware.part import PART as FIRMWARE
from .fpga.part import PART as FPGA
from .intel_gpu.part import PART as INTEL_GPU
from .kernel.part import PART as KERNEL
from .kubelet.part import PART as KUBELET
from .node_image.part import PART as IMAGE
from .nvidia.part import PART as NVIDIA
from .part import Data, Part
from .slurm_version.part import PART as SLURM
from .toolchain.part import PART as TOOLCHAIN
from .vfio.part import PART as VFIO

PARTS: tuple[Part, ...] = (
    IMAGE,
    KERNEL,
    FIRMWARE,
    VFIO,
    NVIDIA,
    AMDGPU,
    INTEL_GPU,
    FPGA,
    TOOLCHAIN,
    SLURM,
    CONTAINER_RUNTIME,
    KUBELET,
    DEVICE_PLUGIN,
)


def section(stack: Data, key: str) -> dict[str, Any]:
    """Return one part's section. NVIDIA's driver, which contracts ask for, is at the top."""
    driver = {"driver": stack["driver"]} if key == "nvidia" and stack.get("driver") else {}
    return {**stack.get(key, {}), **driver}


def with_section(stack: Data, key: str, wanted: Data) -> dict[str, Any]:
    """An empty section is left out, so that evidence for a stack outlives the adding of a part."""
    kept = {name: value for name, value in wanted.items() if value not in (None, [], {})}
    changed = {name: value for name, value in stack.items() if name != key}
    if key == "nvidia":
        changed["driver"] = kept.pop("driver", None)
    return {**changed, key: kept} if kept else changed


def sections(stack: Data) -> dict[str, dict[str, Any]]:
    return {part.key: section(stack, part.key) for part in PARTS}


def fit(stack: Data, survey: Data) -> dict[str, Any]:
    """Drop the sections that a node has no use for, and fill in what the others leave open."""
    fitted = {**stack, "packages": dict(stack["packages"])}
    for part in PARTS:
        applies = survey.get(part.key, {}).get("applies")
        wanted = part.fit(section(stack, part.key), survey) if applies else {}
        fitted = with_section(fitted, part.key, wanted)
    return fitted
