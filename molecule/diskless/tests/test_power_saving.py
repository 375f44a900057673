"""Real Slurm switches cpu1 and cpu2 through OpenIPMI's simulator. The tests run in order."""

import time

import pytest
import yaml

from tests.lab.bmc import PASSWORD
from tests.lab.diskless.light_power import is_on
from tests.support.playbooks import run_playbook
from tests.support.slurm_records import stack

NODES = ("cpu1", "cpu2")
IDLE_S = 10
CREDENTIALS = "/etc/motley/power-saving-bmcs.json"
ON = {
    "slurm_power_saving": True,
    "slurm_power_saving_idle": f"{IDLE_S}s",
    "slurm_power_saving_suspend_timeout": "10s",
    "slurm_power_saving_resume_timeout": "90s",
    # By default it is cpu1, which would then never sleep.
    "motley_ledger_copy_host": "boot",
}
OFF = {"slurm_power_saving": False}


@pytest.fixture(scope="module")
def play(lab, tmp_path_factory):
    exempt = tmp_path_factory.mktemp("inventory") / "exempt.yml"
    exempt.write_text(
        yaml.safe_dump({"all": {"hosts": {"net1": {"slurm_power_saving_exempt": True}}}})
    )

    def play(name, variables, limit="ctl,cpu1,cpu2", **options):
        inventory = [lab.inventory, exempt]
        return run_playbook(
            lab, name, extravars=variables, limit=limit, inventory=inventory, **options
        )

    yield play
    if lab.run("ctl", f"test -e {CREDENTIALS}", check=False).returncode == 0:
        play("site", OFF)


def states(lab):
    rows = lab.run("ctl", "sinfo -h -N -p cpu -o '%N %T'").stdout.splitlines()
    return dict(row.split() for row in rows)


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(1)
    return found


def one_asleep(lab):
    """Wait for it, and return the warm node and the sleeper."""
    until(lambda: sorted(states(lab).values()) == ["idle", "idle~"])
    now = states(lab)
    warm, sleeper = sorted(NODES, key=now.get)
    assert is_on(lab, warm)
    assert not is_on(lab, sleeper)
    return warm, sleeper


def test_an_idle_node_goes_off_and_one_stays_warm(lab, play):
    run = play("site", ON, diff=True)
    assert run.rc == 0
    assert not run.reveals(PASSWORD)
    assert lab.run("ctl", f"stat -c '%U %a' {CREDENTIALS}").stdout.split() == ["slurm", "400"]
    assert "net1" not in lab.run("ctl", f"cat {CREDENTIALS}").stdout
    one_asleep(lab)


def test_site_passes_and_says_who_sleeps(lab, play):
    _, sleeper = one_asleep(lab)
    run = play("site", ON)
    assert (run.rc, run.changed) == (0, [])
    assert f"{sleeper}: asleep, so whatever this run changes is not changed there" in run.text
    assert one_asleep(lab)[1] == sleeper


def test_a_job_wakes_it_after_the_controller_has_restarted(lab, play):
    _, sleeper = one_asleep(lab)
    lab.run("ctl", "systemctl restart slurmctld")
    assert lab.run("ctl", f"timeout 120 srun -w {sleeper} hostname").stdout.split() == [sleeper]


def test_a_drained_node_stays_on_and_another_is_woken_in_its_place(lab, play):
    warm, sleeper = one_asleep(lab)
    lab.run("ctl", f"scontrol update NodeName={warm} State=DRAIN Reason='new fan'")
    try:
        until(lambda: states(lab)[sleeper] == "idle")
        time.sleep(IDLE_S + 5)
        assert states(lab) == {warm: "drained", sleeper: "idle"}
        assert is_on(lab, warm)
        assert lab.run("ctl", f"sinfo -h -n {warm} -p cpu -o %E").stdout.strip() == "new fan"
    finally:
        lab.run("ctl", f"scontrol update NodeName={warm} State=RESUME")


def test_a_rollout_moves_a_sleeper_and_wakes_none_that_has_arrived(lab, play):
    _, sleeper = one_asleep(lab)
    had = lab.run(sleeper, "dpkg-query -W lab-runtime", check=False).stdout
    version = "2.0-1" if "1.0-1" in had else "1.0-1"
    releases = {"summer": {"packages": {"lab-runtime": version}}}
    target = {**ON, "motley_releases": releases, "motley_release": "summer"}
    target["motley_skip_baseline"] = True
    run = play("upgrade", target, limit="cpu1,cpu2")
    assert run.rc == 0
    assert f"waking {sleeper}" in run.text
    assert "Done: cpu[1-2]" in run.text
    _, sleeper = one_asleep(lab)
    assert [stack(lab, node)[1] for node in NODES] == [version, version]
    for limit in ("cpu1,cpu2", sleeper):
        again = play("upgrade", target, limit=limit)
        assert (again.rc, again.changed) == (0, [])
        assert f"Asleep, and not visited: {sleeper}" in again.text
    assert not is_on(lab, sleeper)


def test_turning_it_off_wakes_the_sleeper_and_leaves_nothing(lab, play):
    one_asleep(lab)
    assert play("site", OFF).rc == 0
    assert states(lab) == dict.fromkeys(NODES, "idle")
    assert all(is_on(lab, node) for node in NODES)
    assert "Suspend" not in lab.run("ctl", "cat /etc/slurm/slurm.conf").stdout
    left = "find /etc/motley /usr/local/lib/motley /etc/systemd/system -name '*power-*'"
    assert lab.run("ctl", left).stdout == ""
    assert lab.run("ctl", "pgrep -f 'power_saving [w]atch'", check=False).returncode == 1
