"""One host is controller, database and compute node, and its upgrade fails and is killed."""

import re
import time
from pathlib import Path

import pytest

from tests.support.background import Background
from tests.support.labs import job_runs, output, snapshot, start_job
from tests.support.slurm_versions import (
    NEW,
    OLD,
    everywhere,
    finished_jobs,
    lab_with,
    play,
    run_job,
    variables,
)

TIMEOUT = 30
DUMPS = "sha256sum /var/backups/motley/*/database.sql"


@pytest.fixture(scope="module")
def lab():
    groups = {"slurm_database": ["ctl"], "slurm_compute": ["ctl"]}
    suites, settings = ("trixie", "testing"), {"SlurmdTimeout": str(TIMEOUT)}
    with lab_with("together", ["ctl"], suites, groups, settings) as lab:
        assert play(lab, "site", "autumn").rc == 0
        yield lab


@pytest.fixture(scope="module")
def before(lab):
    """A finished job's line in the accounting, and a running job."""
    return run_job(lab, "ctl", "before"), start_job(lab, "ctl")


def test_site_never_upgrades(lab, before):
    run = play(lab, "site", "winter")
    assert (run.rc, run.changed) == (0, [])
    assert "only 'upgrade' moves a node to winter" in run.text
    assert everywhere(lab) == {"ctl": OLD}


def test_check_mode_lists_the_steps(lab, before):
    was = snapshot(lab)
    run = play(lab, "upgrade", "winter", {"check": True})
    assert run.rc == 0
    assert "no automatic way back: ctl: stopping its daemons; ctl: dumping the database" in run.text
    assert f"-e motley_approve_slurm={NEW}" in run.text
    assert snapshot(lab) == was


def test_a_failed_dump_leaves_the_old_daemons_running(lab, before):
    lab.run("ctl", "dpkg-divert --rename /usr/bin/mariadb-dump")
    lab.run("ctl", "ln -s /bin/true /usr/bin/mariadb-dump")
    try:
        run = play(lab, "upgrade", "winter", approve_slurm=NEW)
    finally:
        lab.run("ctl", "rm /usr/bin/mariadb-dump")
        lab.run("ctl", "dpkg-divert --rename --remove /usr/bin/mariadb-dump")
    assert "ctl: Slurm, dumping the database: The dump of slurm_acct_db" in run.errors
    assert everywhere(lab) == {"ctl": OLD}
    assert before[0] in finished_jobs(lab)
    assert job_runs(lab, before[1], "ctl")


def test_a_run_killed_during_the_conversion_is_finished_by_the_next(lab, before):
    with Background(lab, "upgrade", variables("winter", approve_slurm=NEW)) as run:
        run.until("ctl slurm: starting slurmdbd")
        lab.run("ctl", "timeout 120 sh -c 'until pgrep -x slurmdbd; do sleep 0.1; done'")
    began = time.monotonic()
    dumps, converter = output(lab, "ctl", DUMPS), output(lab, "ctl", "pgrep -x slurmdbd")
    assert lab.run("ctl", "pgrep -x 'slurmctld|slurmd'", check=False).stdout == ""
    time.sleep(max(0, began + 1.5 * TIMEOUT - time.monotonic()))

    run = play(lab, "upgrade", "winter", approve_slurm=NEW, takeover=True, time_limit="1s")
    assert run.rc == 0
    assert "is waiting for jobs" in run.text
    assert (output(lab, "ctl", DUMPS), output(lab, "ctl", "pgrep -x slurmdbd")) == (
        dumps,
        converter,
    )
    assert everywhere(lab) == {"ctl": NEW}
    assert job_runs(lab, before[1], "ctl")
    assert before[0] in finished_jobs(lab)


def test_its_gates_follow_once_it_is_empty(lab, before):
    lab.run("ctl", f"scancel {before[1]}")
    assert play(lab, "upgrade", "winter").rc == 0
    assert everywhere(lab) == {"ctl": NEW}
    run_job(lab, "ctl", "after")
    again = play(lab, "site", "winter")
    assert (again.rc, again.changed) == (0, [])


def test_the_manual_way_back(lab, before):
    """The commands are those of the manual."""
    manual = (Path(__file__).parents[3] / "docs/slurm-versions.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", manual.partition("## The way back")[2], re.S)
    old = output(lab, "ctl", f"apt-cache madison slurmd | grep -o '{OLD}[^ ]*'").split()[0]
    for block in blocks:
        lab.run("ctl", "set -e\n" + re.sub(r"^old=\S+", f"old={old}", block))
    assert everywhere(lab) == {"ctl": OLD}
    assert play(lab, "site", "autumn").rc == 0
    lab.run("ctl", f"scancel {before[1]}")
    assert play(lab, "upgrade", "autumn").rc == 0
    names = [line.split("|")[1] for line in finished_jobs(lab)]
    assert "before" in names
    assert "after" not in names
