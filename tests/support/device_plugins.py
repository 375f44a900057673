"""Cards, and the sections that the part device_plugin makes for them."""

from ansible_collections.motley.cluster.plugins.module_utils.device_plugin.part import PART

DIGEST = "sha256:" + "ab" * 32
IMAGE = f"registry.example.org/plugin:1@{DIGEST}"
NEWER = f"registry.example.org/plugin:2@sha256:{'cd' * 32}"
SHELL = "amd.com/xilinx_u250_gen3x16_xdma_shell_4_1-0"


def _card(vendor, kind, pci_id, **more):
    return {"vendor": vendor, "kind": kind, "pci_id": pci_id, "driver": None, **more}


A100 = _card("nvidia", "gpu", "10de:20f1", memory_mib=40960, target="sm_80")
H100 = _card("nvidia", "gpu", "10de:2330", memory_mib=81559, target="sm_90")
MI300 = _card("amd", "gpu", "1002:74a1", memory_mib=196608, target="gfx942")
FLEX = _card("intel", "gpu", "8086:56c0", driver="i915")
ARRIA = _card("intel", "fpga", "8086:09c4")
U250 = _card("xilinx", "fpga", "10ee:5004")
ACME = _card("acme", "asic", "1234:0001")


def split(card, *profiles):
    return {**card, "mig": {"enabled": True, "instances": [{"profile": p} for p in profiles]}}


def hardware(*cards):
    placed = [{**card, "address": f"0000:{n + 1:02x}:00.0"} for n, card in enumerate(cards)]
    return {"accelerators": placed}


def section(record, release=None, nvidia=None, **variables):
    """Fit and check a release's section, as `site` does."""
    options = {**variables, "worker": True}
    survey = {"hardware": record, "options": {"device_plugin": options, "nvidia": nvidia or {}}}
    fitted = PART.fit(PART.parse(release, "device_plugin"), survey)
    PART.check(fitted, options, survey)
    return fitted
