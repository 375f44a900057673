import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_image.inside import slimming
from hypothesis import given
from hypothesis import strategies as st

from tests.support.host import fake_host

DEPENDENCIES = """\
kernel/drivers/net/ethernet/intel/ice/ice.ko.zst: kernel/drivers/gnss/gnss.ko.zst
kernel/drivers/gnss/gnss.ko.zst:
kernel/drivers/char/tpm/tpm_crb.ko:
kernel/drivers/gpu/drm/amd/amdgpu/amdgpu.ko: kernel/drivers/media/cec/core/cec.ko
kernel/drivers/media/cec/core/cec.ko:
kernel/drivers/net/wireless/iwlwifi.ko:
kernel/sound/core/snd-pcm.ko:
updates/dkms/nvidia-current.ko:
"""
ALWAYS = {"ice", "gnss", "tpm_crb", "nvidia-current"}


@pytest.fixture
def root(monkeypatch, tmp_path):
    programs = fake_host(monkeypatch, tmp_path)
    programs.answers.update({"depmod": "", "modinfo": "intel/ice/ddp/ice.pkg\nbnx2/a.fw\n"})
    for kernel in ("6.1", "6.0"):
        modules = tmp_path / "lib/modules" / kernel
        for path in slimming.parse_dependencies(DEPENDENCIES):
            storage.write(modules / path, "")
        storage.write(modules / "modules.dep", DEPENDENCIES)
        storage.write(modules / "modules.builtin", "kernel/fs/ext4/ext4.ko\n")
    return tmp_path


@pytest.mark.parametrize(
    ("names", "more"),
    [([], set()), (["amdgpu"], {"amdgpu", "cec"}), (["snd_pcm", "ext4"], {"snd-pcm"})],
)
def test_a_needless_module_stays_only_by_name_or_for_another(root, names, more):
    slimming.slim(root, "6.1", names, [])
    assert [path.name for path in (root / "lib/modules").iterdir()] == ["6.1"]
    assert {path.name.split(".")[0] for path in root.rglob("*.ko*")} == ALWAYS | more


def test_a_misspelt_module_is_refused(root):
    with pytest.raises(MotleyError, match=r"no module amdgpo\. Correct node_image_modules"):
        slimming.slim(root, "6.1", ["amdgpo"], [])


def test_firmware_stays_if_a_module_asks_for_it_or_the_site_installed_it(root):
    directory = root / "lib/firmware"
    spare = ["intel/ice/ddp-comms/x.pkg", "bnx2/real.fw.xz", "bnx2/old.fw", "intel/ibt-1.sfi"]
    for name in [*spare, "site/own.bin"]:
        storage.write(directory / name, "")
    (directory / "bnx2/a.fw.xz").symlink_to("real.fw.xz")
    slimming.slim(root, "6.1", [], [*spare, "bnx2/a.fw.xz"])
    left = {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}
    assert left == {*spare[:2], "bnx2/a.fw.xz", "site/own.bin"}


_PATHS = st.from_regex(r"kernel/(sound|fs)/[a-c]{1,2}\.ko", fullmatch=True)


@given(st.dictionaries(_PATHS, st.lists(_PATHS, max_size=3), max_size=6))
def test_modules_dep_is_read_as_depmod_writes_it(rows):
    text = "".join(f"{path}:{''.join(f' {each}' for each in rows[path])}\n" for path in rows)
    assert slimming.parse_dependencies(text) == rows
