from tests.lab.bmc import PASSWORD
from tests.support.playbooks import run_playbook


def test_a_dry_run_shows_power_saving_and_installs_none_of_it(lab):
    variables = {"slurm_power_saving": True}
    run = run_playbook(lab, "site", extravars=variables, limit="ctl,cpu2", check=True, diff=True)
    assert run.rc == 0
    assert "+SuspendProgram=/usr/local/lib/motley/power-suspend" in run.stdout
    assert "motley-power-saving.service" in run.stdout
    assert not run.reveals(PASSWORD)
    left = "find /etc/motley /usr/local/lib/motley /etc/systemd/system -name '*power-*'"
    assert lab.run("ctl", left, check=False).stdout == ""
