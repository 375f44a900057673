import pytest
from ansible_collections.motley.cluster.plugins.module_utils.packages import apt, manager
from ansible_collections.motley.cluster.plugins.module_utils.packages.package import NotOfferedError
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version import packages
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version.part import PART

from tests.support.apt import FakeApt

NAMES = ("slurmd", "slurm-client", "slurm-wlm-basic-plugins")
OLD, FIXED, NEW = "24.11.5-4", "24.11.5-4+deb13u1", "26.05.5-1"


@pytest.fixture
def host(monkeypatch, tmp_path):
    monkeypatch.setattr(manager, "is_dnf", lambda: False)
    host = FakeApt(monkeypatch, tmp_path)
    host.sources = dict.fromkeys(NAMES, "slurm-wlm")
    host.offered = {name: [NEW, FIXED, OLD] for name in NAMES}
    host.installed = dict.fromkeys(NAMES, OLD)
    return host


def departures(version):
    return PART.departures({"version": version}, {"slurm": packages.look(manager.installed())})


def test_holding_moves_nothing_and_is_done_once(host):
    assert packages.hold(check_mode=True)["changed"]
    assert not host.held
    assert packages.hold(check_mode=False)["changed"]
    assert (host.installed, host.held) == (dict.fromkeys(NAMES, OLD), set(NAMES))
    assert packages.look(manager.installed())["held"]
    assert not packages.hold(check_mode=False)["changed"]


@pytest.mark.parametrize(
    ("version", "gets"), [("26.05", NEW), ("26.05.5", NEW), (FIXED, FIXED), ("24.11", OLD)]
)
def test_packages_move_together_and_are_then_at_the_release(host, version, gets):
    assert bool(departures(version)) == (gets != OLD)
    packages.move(version)
    assert (host.installed, host.held) == (dict.fromkeys(NAMES, gets), set(NAMES))
    assert departures(version) == []


def test_the_way_back_is_to_the_same_revision_without_what_was_added(host):
    before = packages.look(manager.installed())["installed"]
    packages.move("26.05")
    host.installed["slurm-wlm-new-plugin"], host.offered["slurm-wlm-new-plugin"] = NEW, [NEW]
    packages.move(before)
    assert host.installed == dict.fromkeys(NAMES, OLD)


def test_an_interrupted_install_is_not_held_and_can_be_finished(host):
    host.installed["slurmd"] = NEW
    assert departures("24.11") == ["the install of Slurm was interrupted"]
    assert not packages.hold(check_mode=False)["changed"]
    packages.move("26.05")
    assert host.installed == dict.fromkeys(NAMES, NEW)


def test_one_lacking_package_stops_all(host):
    host.offered["slurmd"] = [OLD]
    assert packages.lacks("26.05") == [f"the repositories lack slurmd 26.05 (they have {OLD})"]
    with pytest.raises(NotOfferedError, match="Nothing was installed"):
        packages.move("26.05")
    assert host.installed == dict.fromkeys(NAMES, OLD)


def test_debians_network_monitor_is_not_slurm(host):
    host.installed = {"slurm": "0.4.3-2"}
    assert packages.look(manager.installed())["installed"] is None


def test_a_new_host_is_pinned_to_the_release(host):
    host.installed = {}
    assert packages.choose("24.11", {}, check_mode=False)["changed"]
    assert f"slurmd src:slurm-wlm\nPin: version {FIXED}" in (host.pins / "motley-slurm").read_text()
    with pytest.raises(NotOfferedError, match=r"lack Slurm 25\.11"):
        packages.choose("25.11", {}, check_mode=False)


@pytest.mark.parametrize(("plugin", "lost"), [("mpi_pmix_v5.so", False), ("mpi_pmi2.so", True)])
def test_a_build_without_pmix_is_noticed(host, monkeypatch, plugin, lost):
    monkeypatch.setattr(apt, "contents", lambda _: f"./usr/lib/slurm-wlm/{plugin}\n")
    assert packages.loses_pmix("26.05") == lost
