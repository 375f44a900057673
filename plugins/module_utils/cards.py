"""Data-centre cards by PCI id, so that a node without a driver is still understood."""

from __future__ import annotations

from typing import NamedTuple


class Card(NamedTuple):
    family: str  # Part of class names, and the GRES type: never change one.
    memory_mib: int | None  # For one PCI device.
    target: str | None
    model: str | None = None
    kind: str = "gpu"
    # Only a site's own rows have these.
    vendor: str | None = None
    device_class: str | None = None
    own_model: bool = False
    own_family: bool = False
    needs: tuple[tuple[str, str], ...] = ()  # Of a driver: from, until and modules.


# Memory is the total that nvidia-smi prints with ECC on, which is less than the nominal size on
# GDDR cards and since Hopper. Models are spelt as nvidia-smi spells them.
_NVIDIA = {
    "10de:15f7": Card("p100", 12288, "sm_60", "Tesla P100-PCIE-12GB"),
    "10de:15f8": Card("p100", 16384, "sm_60", "Tesla P100-PCIE-16GB"),
    "10de:15f9": Card("p100", 16384, "sm_60", "Tesla P100-SXM2-16GB"),
    "10de:1b38": Card("p40", 23040, "sm_61", "Tesla P40"),
    "10de:1bb3": Card("p4", 7680, "sm_61", "Tesla P4"),
    "10de:1db1": Card("v100", 16384, "sm_70", "Tesla V100-SXM2-16GB"),
    "10de:1db2": Card("v100", 16384, "sm_70", "Tesla V100-DGXS-16GB"),
    "10de:1db3": Card("v100", 16384, "sm_70", "Tesla V100-FHHL-16GB"),
    "10de:1db4": Card("v100", 16384, "sm_70", "Tesla V100-PCIE-16GB"),
    "10de:1db5": Card("v100", 32768, "sm_70", "Tesla V100-SXM2-32GB"),
    "10de:1db6": Card("v100", 32768, "sm_70", "Tesla V100-PCIE-32GB"),
    "10de:1db7": Card("v100", 32768, "sm_70", "Tesla V100-DGXS-32GB"),
    "10de:1db8": Card("v100", 32768, "sm_70", "Tesla V100-SXM3-32GB"),
    "10de:1df6": Card("v100s", 32768, "sm_70", "Tesla V100S-PCIE-32GB"),
    "10de:1eb8": Card("t4", 15360, "sm_75", "Tesla T4"),
    "10de:20b0": Card("a100", 40960, "sm_80", "NVIDIA A100-SXM4-40GB"),
    "10de:20b1": Card("a100", 40960, "sm_80", "NVIDIA A100-PCIE-40GB"),
    "10de:20b2": Card("a100", 81920, "sm_80", "NVIDIA A100-SXM4-80GB"),
    "10de:20b3": Card("a100", 65536, "sm_80", "NVIDIA A100-SXM-64GB"),
    "10de:20b5": Card("a100", 81920, "sm_80", "NVIDIA A100 80GB PCIe"),
    "10de:20f1": Card("a100", 40960, "sm_80", "NVIDIA A100-PCIE-40GB"),
    "10de:20b7": Card("a30", 24576, "sm_80", "NVIDIA A30"),
    "10de:20bd": Card("a800", 40960, "sm_80", "NVIDIA A800-SXM4-40GB"),
    "10de:20f3": Card("a800", 81920, "sm_80", "NVIDIA A800-SXM4-80GB"),
    "10de:20f5": Card("a800", 81920, "sm_80", "NVIDIA A800 80GB PCIe"),
    "10de:20f6": Card("a800", 40960, "sm_80", "NVIDIA A800 40GB Active"),
    "10de:2235": Card("a40", 46068, "sm_86", "NVIDIA A40"),
    "10de:2236": Card("a10", 23028, "sm_86", "NVIDIA A10"),
    "10de:2237": Card("a10g", 23028, "sm_86", "NVIDIA A10G"),
    # An A2 has the same id as each of an A16's four GPUs.
    "10de:25b6": Card("a16", 15356, "sm_86", "NVIDIA A2 / A16"),
    "10de:26b5": Card("l40", 46068, "sm_89", "NVIDIA L40"),
    "10de:26b9": Card("l40s", 46068, "sm_89", "NVIDIA L40S"),
    "10de:26ba": Card("l20", 46068, "sm_89", "NVIDIA L20"),
    "10de:27b8": Card("l4", 23034, "sm_89", "NVIDIA L4"),
    "10de:2321": Card("h100", 95830, "sm_90", "NVIDIA H100 NVL"),
    "10de:2330": Card("h100", 81559, "sm_90", "NVIDIA H100 80GB HBM3"),
    "10de:2331": Card("h100", 81559, "sm_90", "NVIDIA H100 PCIe"),
    "10de:2339": Card("h100", 95830, "sm_90", "NVIDIA H100"),
    "10de:2322": Card("h800", 81559, "sm_90", "NVIDIA H800 PCIe"),
    "10de:2324": Card("h800", 81559, "sm_90", "NVIDIA H800"),
    "10de:233a": Card("h800", 95830, "sm_90", "NVIDIA H800 NVL"),
    "10de:2329": Card("h20", 97871, "sm_90", "NVIDIA H20"),
    "10de:232c": Card("h20", 143771, "sm_90", "NVIDIA H20-3e"),
    "10de:2335": Card("h200", 143771, "sm_90", "NVIDIA H200"),
    "10de:233b": Card("h200", 143771, "sm_90", "NVIDIA H200 NVL"),
    "10de:2342": Card("gh200", 97871, "sm_90", "NVIDIA GH200"),
    "10de:2348": Card("gh200", 147456, "sm_90", "NVIDIA GH200 144G HBM3e"),  # Nominal size.
    "10de:2901": Card("b200", 183359, "sm_100", "NVIDIA B200"),
    "10de:2941": Card("gb200", 189471, "sm_100", "NVIDIA GB200"),
    "10de:3182": Card("b300", 275040, "sm_103", "NVIDIA B300 SXM6 AC"),
    "10de:31c2": Card("gb300", 284208, "sm_103", "NVIDIA GB300"),
    "10de:2bb5": Card(
        "rtxpro6000", 97887, "sm_120", "NVIDIA RTX PRO 6000 Blackwell Server Edition"
    ),
    # It shares the host's memory.
    "10de:2e12": Card("gb10", None, "sm_121", "NVIDIA GB10"),
}

_AMD = {
    # The 16 and 32 GiB cards have one id.
    "1002:66a1": Card("mi50", None, "gfx906", "Instinct MI50"),
    "1002:738c": Card("mi100", 32768, "gfx908", "Instinct MI100"),
    "1002:738e": Card("mi100", 32768, "gfx908", "Instinct MI100"),
    "1002:740f": Card("mi210", 65536, "gfx90a", "Instinct MI210"),
    # Each of a card's two dies is a PCI device, with half of the 128 GiB.
    "1002:7408": Card("mi250x", 65536, "gfx90a", "Instinct MI250X"),
    "1002:740c": Card("mi250", 65536, "gfx90a", "Instinct MI250X/MI250"),
    "1002:74a0": Card("mi300a", 131072, "gfx942", "Instinct MI300A"),
    "1002:74a1": Card("mi300x", 196608, "gfx942", "Instinct MI300X"),
    "1002:74a9": Card("mi300x", 196608, "gfx942", "Instinct MI300X HF"),
    "1002:74b5": Card("mi300x", 196608, "gfx942", "Instinct MI300X VF"),
    "1002:74a2": Card("mi308x", None, "gfx942", "Instinct MI308X"),
    "1002:74a5": Card("mi325x", 262144, "gfx942", "Instinct MI325X"),
    "1002:74b9": Card("mi325x", 262144, "gfx942", "Instinct MI325X VF"),
    "1002:75a0": Card("mi350x", 294912, "gfx950", "Instinct MI350X"),
    "1002:75a3": Card("mi355x", 294912, "gfx950", "Instinct MI355X"),
}

# From here on, memory is the nominal size.
_INTEL = {
    "8086:0bd5": Card("max1550", 131072, None, "Data Center GPU Max 1550"),
    "8086:0bd6": Card("max1550", 131072, None, "Data Center GPU Max 1550"),
    **dict.fromkeys(
        ("8086:0bd9", "8086:0bda", "8086:0bdb"),
        Card("max1100", 49152, None, "Data Center GPU Max 1100"),
    ),
    "8086:56c0": Card("flex170", 16384, None, "Data Center GPU Flex 170"),
    # Each of a card's two GPUs is a PCI device.
    "8086:56c1": Card("flex140", 6144, None, "Data Center GPU Flex 140"),
}

# An Alveo's id is that of its management function, under an XDMA platform.
_FPGAS = {
    "10ee:5000": Card("u200", 65536, None, "Alveo U200", "fpga"),
    "10ee:5004": Card("u250", 65536, None, "Alveo U250", "fpga"),
    "10ee:500c": Card("u280", 40960, None, "Alveo U280", "fpga"),
    "10ee:5020": Card("u50", 8192, None, "Alveo U50", "fpga"),
    "10ee:505c": Card("u55c", 16384, None, "Alveo U55C", "fpga"),
    "8086:09c4": Card("arria10", 8192, None, "PAC with Arria 10 GX", "fpga"),
    "8086:0b2b": Card("d5005", 32768, None, "FPGA PAC D5005", "fpga"),
}

# Neuron devices and TPUs do not have an accelerator's PCI class, so only their ids find them.
_ASICS = {
    **dict.fromkeys(("1da3:1000", "1da3:1010"), Card("gaudi", 32768, None, "Gaudi", "asic")),
    **dict.fromkeys(("1da3:1020", "1da3:1021"), Card("gaudi2", 98304, None, "Gaudi2", "asic")),
    **dict.fromkeys(("1da3:1060", "1da3:1063"), Card("gaudi3", 131072, None, "Gaudi3", "asic")),
    **dict.fromkeys(
        ("1d0f:7064", "1d0f:7065", "1d0f:7066", "1d0f:7067"),
        Card("inferentia", 8192, None, "Inferentia", "asic"),
    ),
    "1d0f:7264": Card("inferentia2", 32768, None, "Inferentia2", "asic"),
    "1d0f:7164": Card("trainium", 32768, None, "Trainium", "asic"),
    "1d0f:7364": Card("trainium2", 98304, None, "Trainium2", "asic"),
    "1ae0:0027": Card("tpuv2v3", None, None, "TPU v2-v3", "asic"),
    "1ae0:0056": Card("tpuv4lite", None, None, "TPU v4 lite", "asic"),
    "1ae0:005e": Card("tpuv4", 32768, None, "TPU v4", "asic"),
    "1ae0:0062": Card("tpuv5p", 97280, None, "TPU v5p", "asic"),
    "1ae0:0063": Card("tpuv5e", 16384, None, "TPU v5e", "asic"),
    "1ae0:006f": Card("tpuv6e", 32768, None, "TPU v6e", "asic"),
    "1ae0:0076": Card("tpu7x", None, None, "TPU7x", "asic"),
    "1ac1:089a": Card("edgetpu", None, None, "Coral Edge TPU", "asic"),
}

CARDS: dict[str, Card] = {**_NVIDIA, **_AMD, **_INTEL, **_FPGAS, **_ASICS}
