"""24.11 to 26.05, with two controllers, a database host and a login node. The tests are a story."""

import pytest
import testinfra

from tests.support.labs import job_runs, output, slurm_setting, snapshot, start_job
from tests.support.slurm_versions import (
    NEW,
    OLD,
    events,
    everywhere,
    finished_jobs,
    lab_with,
    play,
    run_job,
)

NODES = ["ctl", "ctl2", "db", "login", "cpu1", "cpu2"]
# A workload that the new slurmd breaks.
FUSSY = {"W": {"gates": {"correctness": {"command": ["sh", "-c", f"slurmd -V | grep -q {OLD}"]}}}}


@pytest.fixture(scope="module")
def lab():
    settings = {"StateSaveLocation": "/srv/shared/state"}
    with lab_with("apart", NODES, ("trixie", "testing"), settings=settings) as lab:
        assert play(lab, "site", "autumn").rc == 0
        yield lab


@pytest.fixture(scope="module")
def node(lab):
    return lambda name: testinfra.get_host(f"ssh://{name}", ssh_config=str(lab.ssh_config))


@pytest.fixture(scope="module")
def before(lab):
    """A finished job's line in the accounting, and a job that runs on cpu2."""
    return run_job(lab, "cpu1", "before"), start_job(lab, "cpu2")


def test_site_installs_the_releases_version_and_holds_it(lab, node):
    assert everywhere(lab) == dict.fromkeys(NODES, OLD)
    for name in NODES:
        assert "slurm-wlm-basic-plugins" in node(name).check_output("apt-mark showhold")
        assert NEW in node(name).check_output("apt-cache madison slurm-client")
        assert "Inst slurm" not in node(name).check_output("apt-get --simulate dist-upgrade")


def test_nothing_changes_without_approval(lab, before):
    was = snapshot(lab)
    said = play(lab, "upgrade", "winter").errors
    assert "no automatic way back: db: stopping its daemons; db: dumping the database" in said
    assert f"-e motley_approve_slurm={NEW}" in said
    assert snapshot(lab) == was


def test_every_obstacle_is_named_before_any_change(lab):
    """Debian's 26.05 has no PMIx plugin."""
    lab.run("ctl", "echo MpiDefault=pmix >>/etc/slurm/slurm.conf")
    try:
        was = snapshot(lab)
        said = play(lab, "upgrade", "winter", approve_slurm=NEW, slurm_backup_dir="/proc/x").errors
        assert snapshot(lab) == was
    finally:
        lab.run("ctl", "sed -i '$d' /etc/slurm/slurm.conf")
    assert "Slurm's backup needs" in said
    assert f"Slurm {NEW} have no PMIx plugin" in said


def test_the_first_steps_keep_the_running_job_and_a_failed_canary_goes_back(lab, before):
    run = play(lab, "upgrade", "winter", approve_slurm=NEW, workloads=FUSSY)
    assert "cpu1 was restored, and is in service on autumn" in run.errors
    moved = dict.fromkeys(("ctl", "ctl2", "db"), NEW)
    assert everywhere(lab) == {**dict.fromkeys(NODES, OLD), **moved}
    assert output(lab, "ctl", "scontrol ping").count(" is UP") == 2
    assert slurm_setting(lab, "SLURM_VERSION").startswith(NEW)
    assert job_runs(lab, before[1], "cpu2")
    assert before[0] in finished_jobs(lab)
    assert f"Version={OLD}" in output(lab, "ctl", "scontrol show node cpu1")
    run_job(lab, "cpu1", "between", submitter="login")
    steps = [(host, detail.split()[0]) for host, kind, detail in events(lab) if kind == "slurm"]
    assert steps == [
        *[("db", "stopping"), ("db", "dumping"), ("ctl", "copying")],
        *[("db", "installing"), ("db", "starting")],
        *[("ctl2", "stopping"), ("ctl", "stopping"), ("ctl", "copying")],
        *[("ctl", "installing"), ("ctl2", "installing")],
        *[("ctl", "starting"), ("ctl2", "starting"), ("db", "starting")],
    ]


def test_the_backups_are_private_and_from_before(lab, node):
    dump = node("db").file(output(lab, "db", "ls /var/backups/motley/slurm-24*/database.sql"))
    assert dump.mode == 0o600
    assert dump.contains("'before'")
    assert not dump.contains("'between'")
    listing = output(lab, "ctl", "tar tf /var/backups/motley/slurm-24*/state.tar").split()
    assert {"./job_state", "./node_state"} < set(listing)


def test_the_nodes_follow_with_no_further_approval_and_the_login_node_last(lab, before):
    lab.run("ctl", f"scancel {before[1]}")
    assert play(lab, "upgrade", "winter").rc == 0
    assert everywhere(lab) == dict.fromkeys(NODES, NEW)
    arrivals = [host for host, kind, _ in events(lab) if kind in ("passed", "slurm moved")]
    assert arrivals[-1] == "login"
    assert output(lab, "ctl", "scontrol show nodes").count(f"Version={NEW}") == 2
    assert {before[0], run_job(lab, "cpu2", "after", submitter="login")} < set(finished_jobs(lab))
    for name in NODES:
        assert "slurm-wlm-basic-plugins" in output(lab, name, "apt-mark showhold")


def test_a_second_run_changes_nothing(lab):
    run = play(lab, "upgrade", "winter")
    assert (run.rc, run.changed) == (0, [])


def test_there_is_no_way_back_to_an_older_release(lab):
    run = play(lab, "upgrade", "autumn", approve_slurm=OLD)
    assert f"Slurm cannot go back to {OLD}" in run.errors
