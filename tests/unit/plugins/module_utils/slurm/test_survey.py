import pytest
from ansible_collections.motley.cluster.plugins.module_utils import distribution
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import survey as module
from ansible_collections.motley.cluster.plugins.module_utils.slurm.survey import survey

from tests.support.apt import FakeApt


@pytest.fixture
def programs(monkeypatch, tmp_path):
    host = FakeApt(monkeypatch, tmp_path)
    host.offered = {"slurmd": ["24.11.5-4"], "slurmctld": ["24.11.5-4"]}
    host.programs.answers["stat"] = ""
    monkeypatch.setattr(module, "_STATE_DIRS", [str(tmp_path)])
    return host.programs


def test_the_version_is_the_installed_one_or_else_the_offered(programs, tmp_path):
    assert survey(tmp_path, False)["version"] == "24.11.5-4"
    programs.answers["scontrol"] = "slurm 23.02.7"
    assert survey(tmp_path, False)["version"] == "23.02.7"


def test_state_without_a_slurm_conf_is_found(programs, tmp_path):
    (tmp_path / "clustername").write_text("old|1234\n")
    found = survey(tmp_path, True)["cluster"]
    assert found["settings"] == {"clustername": "old", "statesavelocation": str(tmp_path)}
    assert found["jobs"] is None


def test_a_running_controller(programs, tmp_path):
    text = f"StateSaveLocation={tmp_path}\nJobCompPass=hunter2\nPartitionName=a Nodes=n[1-2]\n"
    (tmp_path / "slurm.conf").write_text(text)
    programs.answers.update(
        {
            "slurmctld": "slurm 22.05.8",
            "systemctl is-active": "active",
            "sinfo": "",
            "squeue": "a|n[1-2]\na,b|\n",
        }
    )
    found = survey(tmp_path, True)
    assert found["cluster"]["jobs"] == {"count": 2, "partitions": ["a", "b"], "nodes": ["n[1-2]"]}
    assert not found["files"]["slurm.conf"]["ours"]
    assert "hunter2" not in str(found)


def test_a_state_directory_that_hangs_is_named(programs, tmp_path):
    (tmp_path / "slurm.conf").write_text("StateSaveLocation=/nfs/state\n")
    programs.answers["stat"] = (124, "")
    with pytest.raises(MotleyError, match="/nfs/state does not answer"):
        survey(tmp_path, True)


@pytest.mark.parametrize("case", ["untouched", "edited", "used"])
def test_epels_sample_counts_only_once_edited_or_used(programs, monkeypatch, tmp_path, case):
    rhel = distribution.Distribution("rhel", "8", "", "x86_64")
    monkeypatch.setattr(distribution, "current", lambda: rhel)
    sample, path = "ClusterName=sample\n", tmp_path / "slurm.conf"
    path.write_text(sample + ("MaxJobCount=9\n" if case == "edited" else ""))
    if case == "used":
        (tmp_path / "clustername").write_text("sample")
    dump = f"{path} 19 1 {module.digest(sample)} 0100644 root root 1 0 0 X"
    programs.answers.update({"rpm": dump, "dnf": (1, "no cache")})
    found = survey(tmp_path, True)
    assert found["version"] == "20.11.9"
    assert bool(found["files"]) == bool(found["cluster"]["settings"]) == (case != "untouched")
