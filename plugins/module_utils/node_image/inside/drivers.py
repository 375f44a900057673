"""The drivers and the toolchain for the hardware that an image's nodes have."""

from __future__ import annotations

from typing import Any

from ... import distribution, dkms
from ...amdgpu.part import PART as AMDGPU
from ...errors import MotleyError
from ...fpga.part import PART as FPGA
from ...intel_gpu.part import PART as INTEL_GPU
from ...nvidia import driver as nvidia
from ...nvidia.part import PART as NVIDIA
from ...nvidia.plan import Node
from ...packages import manager
from ...part import Data
from ...parts import fit, section, with_section
from ...slurm_version import packages as slurm
from ...toolchain.part import PART as TOOLCHAIN
from ...vendors import devices
from ...vendors import install as vendors

VENDORS = (AMDGPU, INTEL_GPU, FPGA, TOOLCHAIN)


def _survey(recipe: Data, kernel: str) -> dict[str, Any]:
    """Return what a node with the recipe's hardware would find, before it loads any driver."""
    hardware, installed = recipe["hardware"], manager.installed()
    found = {
        part.key: {
            **part.look(hardware, installed),
            "applies": part.applies(hardware, recipe["options"].get(part.key, {})),
            "kernel": kernel,
        }
        for part in (NVIDIA, *VENDORS)
    }
    found["nvidia"]["modules"] = None  # /proc shows the builder's own.
    return {
        **found,
        "kernel": {"applies": True},
        "slurm": {"applies": True, **slurm.look(installed)},
        "hardware": hardware,
        "distribution": distribution.current()._asdict(),
        "stack": recipe["stack"],
    }


def install(recipe: Data, kernel: str, site: Data) -> list[str]:
    """Return the kernel modules that the nodes will load, once each is seen to be there."""
    stack, options, modules = recipe["stack"], recipe["options"], []
    survey = _survey(recipe, kernel)
    if survey["nvidia"]["applies"]:
        node = Node(distribution.current(), recipe["hardware"], survey["nvidia"], kernel)
        nvidia.install(section(stack, "nvidia"), options.get("nvidia", {}), site, node)
        modules.append("nvidia")
    for part in VENDORS:
        if survey[part.key]["applies"]:
            given = {**options.get(part.key, {}), "site": site}
            made = vendors.install(part, section(stack, part.key), given, _survey(recipe, kernel))
            # A board's package runs on the node, and may bring the modules.
            modules += [] if made.boards else made.modules
    if faults := dkms.unready(kernel, build=True):
        raise MotleyError(f"{'; '.join(faults)}.")
    # Debian calls NVIDIA's nvidia-current or nvidia-current-open, and maps the name in modprobe.d.
    names = {"nvidia": ("nvidia", "nvidia-current", "nvidia-current-open")}
    for module in modules:
        if not any(devices.exists(name, kernel) for name in names.get(module, (module,))):
            raise MotleyError(
                f"Its packages left no module {module} for kernel {kernel}. Name a kernel that "
                "the driver supports as the release's kernel.version, or another driver."
            )
    return modules


def describe(recipe: Data, kernel: str) -> dict[str, Any]:
    """Return the stack that the image's nodes will run, and its version of Slurm."""
    survey = _survey(recipe, kernel)
    stack = fit(recipe["stack"], survey)
    stack = with_section(stack, "kernel", {**section(stack, "kernel"), "version": kernel.lower()})
    return {"stack": stack, "slurm": survey["slurm"]["installed"]}
