"""An inventory with no Slurm, whose ledger is lost with its control host's disk."""

import yaml

from tests.support.labs import inventory_of
from tests.support.playbooks import run_playbook


def test_recover_brings_back_the_ledger_from_a_worker(lab, variables, tmp_path):
    inventory = inventory_of(lab)
    for group in ("slurm_controller", "slurm_compute"):
        del inventory["all"]["children"][group]
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))

    def play(name):
        return run_playbook(
            lab, name, inventory=tmp_path / "hosts.yml", extravars=variables("winter")
        )

    assert play("site").rc == 0
    lab.run("ctl", "rm -r /var/lib/motley")
    assert "run the playbook 'recover'" in play("site").errors
    run = play("recover")
    assert run.rc == 0
    assert "The ledger is from the copy on" in run.text
    again = play("site")
    assert (again.rc, again.changed) == (0, [])
