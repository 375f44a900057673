"""Before the first converge."""

from tests.support.labs import snapshot
from tests.support.playbooks import run_playbook


def test_check_mode_lists_the_changes_and_makes_none(lab):
    before = snapshot(lab)
    run = run_playbook(lab, "site", check=True, diff=True)
    assert run.rc == 0
    assert snapshot(lab) == before
    assert {host for host, _ in run.changed} == set(lab.nodes) - {"outside"}
    for line in ("+slurmdbd", "+PartitionName=short ", "+account required pam_slurm_adopt.so"):
        assert line in run.stdout
