"""Debian 12's Slurm is too old for Debian 13's."""

from tests.support.labs import snapshot
from tests.support.slurm_versions import OLD, everywhere, lab_with, play


def test_the_step_from_22_05_to_24_11_is_refused():
    groups = {"slurm_database": ["ctl"], "slurm_compute": ["ctl"]}
    with lab_with("long", ["ctl"], ("bookworm", "trixie"), groups) as lab:
        # Debian 13's munge would not install here, so its packages are offered only afterwards.
        lab.run("ctl", "mv /etc/apt/sources.list.d/later.list /root; apt-get update")
        assert play(lab, "site", "summer").rc == 0
        lab.run("ctl", "mv /root/later.list /etc/apt/sources.list.d; apt-get update")
        was = snapshot(lab)
        run = play(lab, "upgrade", "autumn", approve_slurm=OLD)
        assert "The step to Slurm 24.11 is too long" in run.errors
        assert "Take every host to 23.11 first" in run.errors
        assert snapshot(lab) == was
        assert everywhere(lab) == {"ctl": "22.05"}
