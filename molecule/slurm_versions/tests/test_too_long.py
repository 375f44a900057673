"""Debian 12's Slurm is too old for Debian 13's."""

from tests.support.labs import snapshot
from tests.support.slurm_versions import OLD, everywhere, lab_with, play


def test_the_step_from_22_05_to_24_11_is_refused():
    with lab_with("long", ["ctl"], ("bookworm", "trixie"), {"slurm_compute": ["ctl"]}) as lab:
        assert play(lab, "site", "summer").rc == 0
        was = snapshot(lab)
        run = play(lab, "upgrade", "autumn", approve_slurm=OLD)
        assert "The step to Slurm 24.11 is too long" in run.errors
        assert "Take every host to 23.11 first" in run.errors
        assert snapshot(lab) == was
        assert everywhere(lab) == {"ctl": "22.05"}
