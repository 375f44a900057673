import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import Slurm

from tests.support.host import fake_host


def test_a_resume_that_reports_an_error_is_judged_by_the_drain(monkeypatch, tmp_path):
    programs = fake_host(monkeypatch, tmp_path)
    states = iter(["UNKNOWN", "IDLE", "IDLE+DRAIN"])
    programs.answers["scontrol update"] = (1, "Invalid node state specified")
    programs.answers["scontrol --all"] = lambda _: f"NodeName=n1 State={next(states)}"
    Slurm().resume(["n1"])
    with pytest.raises(MotleyError, match="Invalid node state"):
        Slurm().resume(["n1"])
