import pytest
from ansible_collections.motley.cluster.plugins.module_utils import distribution, survey
from ansible_collections.motley.cluster.plugins.module_utils.amdgpu.part import PART as AMDGPU
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.host_role import Need
from ansible_collections.motley.cluster.plugins.module_utils.netboot import protocol
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import look
from ansible_collections.motley.cluster.plugins.module_utils.node_image import needs
from ansible_collections.motley.cluster.plugins.module_utils.nvidia.part import PART as NVIDIA
from ansible_collections.motley.cluster.plugins.module_utils.packages import manager, repositories
from ansible_collections.motley.cluster.plugins.module_utils.packages.converge import (
    Wanted,
    converge,
)
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version import packages as slurm
from ansible_collections.motley.cluster.plugins.module_utils.thermal.role import ROLE as THERMAL
from ansible_collections.motley.cluster.plugins.module_utils.timesync.role import ROLE as TIMESYNC

from tests.support import vendor_surveys
from tests.support.apt import FakeApt

DEBIAN = distribution.Distribution("debian", "12", "bookworm", "x86_64")


@pytest.fixture
def node(monkeypatch, tmp_path):
    """A booted diskless node. Nothing that it does may write a file or ask apt."""
    apt = FakeApt(monkeypatch, tmp_path)
    apt.installed = {"mpi": "1.0-1", "slurmd": "22.05.8-4"}
    apt.offered = {"mpi": ["2.0-1"], "vim": ["9-1"]}
    monkeypatch.setattr(protocol, "running", lambda: "sha256:1")
    monkeypatch.setattr(distribution, "current", lambda: DEBIAN)
    yield apt
    assert (apt.programs.called("apt-"), list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize("check", [False, True])
def test_what_the_image_has_is_no_change(node, check):
    source = repositories.Repository("rocm", "https://example.invalid", "/key", "jammy")
    results = [
        converge(Wanted(["mpi"], "release", {"mpi": "1.0"}), check),
        repositories.ensure([source], {}, check),
        repositories.components(["non-free"], check),
        slurm.hold(check),
    ]
    assert [result["changed"] for result in results] == [False] * 4
    assert (manager.refresh(), manager.offers("vim")) == ([], False)
    assert slurm.look(manager.installed())["held"]


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("wanted", "named"),
    [
        (Wanted(["vim", "mpi", "git"]), "vim, git"),
        (Wanted(name="release", pinned={"mpi": "2.0"}), "mpi 2.0"),
        (Wanted(restored={"mpi": None}), "the removal of mpi"),
    ],
)
def test_what_it_lacks_is_refused_with_the_remedy(node, wanted, named, check):
    with pytest.raises(MotleyError, match=f"lacks {named}, and .* 'image', then 'upgrade'"):
        converge(wanted, check)


@pytest.mark.parametrize(
    ("kind", "options", "lacking"),
    [
        ("compute", {"servers": "ntp.example", "ptp": True}, "chrony, linuxptp"),
        ("compute", {}, None),
        ("technician", {"servers": "ntp.example"}, None),
    ],
)
def test_the_survey_refuses_a_role_that_cannot_do_without(
    node, monkeypatch, kind, options, lacking
):
    monkeypatch.setattr(look, "note", lambda: {"kind": kind})
    for role in (TIMESYNC, THERMAL):
        monkeypatch.setattr(type(role), "look", lambda *_: {})
    wishes = {
        "timesync": TIMESYNC.parse(options, "n1", {"slurm_controller": ["ctl"]}),
        "thermal": THERMAL.parse({"enabled": True}, "n1", {}),
    }
    found = survey.host_roles(wishes, {})
    errors = [each["error"].partition(", and")[0] for each in found.values() if each]
    assert errors == ([f"This node's image lacks {lacking}"] if lacking else [])


def test_another_packages_file_meets_a_need(tmp_path):
    need = Need(["libpam-slurm-adopt"], True, [f"{tmp_path}/*.so"])
    assert not needs.is_met(need, [])
    (tmp_path / "pam_slurm_adopt.so").touch()
    assert needs.is_met(need, [])


@pytest.mark.parametrize(
    ("part", "pci_id", "named"),
    [(NVIDIA, "10de:2330", "NVIDIA's driver"), (AMDGPU, "1002:740f", "libhsa-runtime64-1")],
)
def test_a_card_that_the_image_was_not_built_for_is_refused_in_the_checks(
    node, part, pci_id, named
):
    found = vendor_surveys.survey(part, "debian12", vendor_surveys.card(pci_id, device=None))
    part.check({}, {}, found)
    with pytest.raises(MotleyError, match=f"lacks {named}.*'discover'"):
        part.check({}, {}, {**found, "image": {"running": "sha256:1"}})
