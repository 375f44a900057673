import pytest
from ansible_collections.motley.cluster.plugins.module_utils import distribution, dkms, reboot
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_image.inside import drivers
from ansible_collections.motley.cluster.plugins.module_utils.nvidia import kernel_modules, state
from ansible_collections.motley.cluster.plugins.module_utils.vendors import devices
from ansible_collections.motley.cluster.plugins.plugin_utils import releases
from ansible_collections.motley.cluster.plugins.plugin_utils.declared import parse_declared
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import recipes

from tests.support.apt import FakeApt

DEBIAN = distribution.Distribution("debian", "12", "bookworm", "x86_64")
KERNEL, OLD, NEW = "6.1.0-9-amd64", "550.163.01", "570.172.08"
_NVIDIA = "nvidia-kernel-dkms nvidia-open-kernel-dkms nvidia-smi libcuda1 nvidia-persistenced"
_ROCM = "libhsa-runtime64-1 libhsakmt1 libamd-comgr2 libamdhip64-5 rocminfo rocm-smi"


@pytest.fixture
def tree(monkeypatch, tmp_path):
    apt = FakeApt(monkeypatch, tmp_path)
    apt.offered = {name: [f"{NEW}-1", f"{OLD}-1"] for name in _NVIDIA.split()}
    apt.offered["nvidia-fabricmanager-550"] = [f"{OLD}-1"]
    apt.offered.update({name: ["5.2.3-3"] for name in _ROCM.split()})
    apt.offered.update(
        {name: ["1"] for name in (f"linux-headers-{KERNEL}", "firmware-amd-graphics")}
    )
    apt.programs.answers.update({"modinfo": (1, ""), f"modinfo -k {KERNEL}": "a.ko"})
    for module, name, value in (
        (distribution, "current", lambda: DEBIAN),
        (state, "MODULES", tmp_path / "module"),
        (kernel_modules, "BLACKLIST", tmp_path / "blacklist"),
        (devices, "ROOT", tmp_path),
        (reboot, "NOTES", tmp_path / "reboot"),
        (dkms, "MODULES", tmp_path / "lib"),
        (dkms.dkms_signing, "is_enforced", lambda: False),
    ):
        monkeypatch.setattr(module, name, value)
    return apt


def recipe(pci_id, release=None, **more):
    stack = releases.resolve({"a": release or {}}, "a", None)["stack"]
    declared = parse_declared({"accelerators": [{"pci_id": pci_id}], **more}, "n1")
    return recipes.compute("n1", {}.get, {"slurm_controller": ["c"]}, stack, declared, DEBIAN)


@pytest.mark.parametrize(
    ("card", "more", "version", "packages"),
    [
        pytest.param("10de:2330", {}, NEW, {"nvidia-open-kernel-dkms"}, id="h100"),
        pytest.param("10de:1db5", {}, NEW, {"nvidia-kernel-dkms"}, id="v100"),
        pytest.param("10de:2330", {"release": {"nvidia": {"driver": OLD}}}, OLD, set(), id="pin"),
        pytest.param("10de:2330", {"nvswitches": 4}, OLD, {"nvidia-fabricmanager-550"}, id="hgx"),
    ],
)
def test_nvidias_driver_is_chosen_as_on_a_disk_for_the_images_kernel(
    tree, card, more, version, packages
):
    made = recipe(card, **more)
    assert drivers.install(made, KERNEL, {}) == ["nvidia"]
    assert {*packages, f"linux-headers-{KERNEL}"} <= set(tree.installed)
    assert "blacklist nouveau" in kernel_modules.BLACKLIST.read_text()
    stack = drivers.describe(made, KERNEL)["stack"]
    assert stack == {"driver": version, "packages": {}, "kernel": {"version": KERNEL}}


def test_amds_versions_are_filled_in(tree):
    made = recipe("1002:740f")
    assert drivers.install(made, KERNEL, {}) == ["amdgpu"]
    assert drivers.describe(made, KERNEL)["stack"]["amdgpu"] == {
        "rocm": "5.2.3",
        "driver": "kernel",
    }


def test_a_driver_without_its_module_is_refused_even_if_the_builder_has_one(tree):
    tree.programs.answers.update({"modinfo": "a.ko", f"modinfo -k {KERNEL}": (1, "")})
    with pytest.raises(MotleyError, match=f"no module nvidia for kernel {KERNEL}"):
        drivers.install(recipe("10de:2330"), KERNEL, {})
