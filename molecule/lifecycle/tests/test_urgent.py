"""Urgent, live and revoked releases under running jobs. Each test starts where the last ended."""

import re
import time

import pytest

from tests.support.background import Background
from tests.support.labs import output
from tests.support.lifecycle import configured_lab, jobs_survive
from tests.support.playbooks import run_playbook
from tests.support.slurm_records import SlurmLog, out_of_service, stack

NODES = ["cpu1", "cpu2"]
PACKAGES = {
    "autumn": {"lab-runtime": "1.0-1"},
    "winter": {"lab-runtime": "2.0-1"},
    "fix": {"lab-runtime": "2.0-1", "liblab-runtime": "2.0-1"},
    "patch": {"lab-runtime": "1.0-1", "liblab-runtime": "1.0-1"},
    "next": {"liblab-runtime": "2.0-1"},
}
RELEASES = {name: {"packages": packages} for name, packages in PACKAGES.items()}
LIVE = "lab-runtime,liblab-runtime"


@pytest.fixture(scope="module")
def lab():
    given = {"motley_releases": RELEASES, "motley_hold_new_nodes": False}
    with configured_lab("urgent", ["ctl", *NODES], given) as made:
        yield made


def variables(**given):
    return {f"motley_{name}": value for name, value in given.items()}


def play(lab, playbook, check=False, **given):
    return run_playbook(lab, playbook, extravars=variables(**given), check=check)


def runtimes(lab):
    return [stack(lab, node)[1] for node in NODES]


def submit(lab, options):
    line = f"sbatch --parsable -D /tmp -o /dev/null --mem=10 {options} --wrap 'exec sleep infinity'"
    return output(lab, "ctl", line)


def state(lab, job):
    shown = output(lab, "ctl", f"scontrol show job {job}")
    return re.search(r"JobState=(\w+)", shown)[1], int(re.search(r"Restarts=(\d+)", shown)[1])


def test_an_urgent_release_overtakes_a_rollout_that_waits_on_a_long_job(lab):
    long = submit(lab, "-w cpu2 --requeue --time=3-0")
    array = submit(lab, "-w cpu2 --no-requeue --array=1 --time=2-0") + "_1"
    lab.run("ctl", "timeout 60 sh -c 'until [ $(squeue -h -t R | wc -l) = 2 ]; do sleep 1; done'")
    log = SlurmLog(lab)
    slow = variables(release="winter", skip_baseline=True)
    with Background(lab, "upgrade", slow) as rollout:
        rollout.until("for jobs to end on cpu2")
        urgent = {"release": "fix", "revoke": "autumn", "max_unavailable": 2, "deadline": "30s"}
        preview = play(lab, "urgent", check=True, **urgent)
        assert re.search(rf"{long} +root +cpu2 +\S+ \S+ UTC +requeued", preview.text)
        assert re.search(rf"{array} +root +cpu2 +\S+ \S+ UTC +cancelled", preview.text)
        assert (state(lab, long), rollout.process.poll()) == (("RUNNING", 0), None)

        began = time.time()
        with Background(lab, "urgent", variables(**urgent)) as run:
            run.until("cpu1 resumed")
            # A job that is not on the list outlives the run.
            with jobs_survive(lab, "cpu1"):
                assert run.wait() == 0, run.output[-3000:]
            text = run.output
        assert rollout.wait(120) != 0
        assert "began after this run did" in rollout.output

    assert text.index("WILL BE") < text.index("cpu2 ending job")
    assert state(lab, long) in (("PENDING", 1), ("RUNNING", 1))
    assert state(lab, array) == ("CANCELLED", 0)
    ended = output(lab, "ctl", f"SLURM_TIME_FORMAT=%s squeue -h -t all -j {array} -o %e")
    assert int(ended) >= began + 30
    lab.run("ctl", f"scancel {long}")
    # cpu2 left service once, under the first rollout, and came back once.
    out = ["cpu2" in each for each in log.outages()]
    assert [now for was, now in zip([False, *out], out, strict=False) if was != now] == [
        True,
        False,
    ]
    assert (runtimes(lab), out_of_service(lab)) == (["2.0-1"] * 2, {})


def test_a_live_package_changes_under_running_jobs(lab):
    log = SlurmLog(lab)
    with jobs_survive(lab, *NODES):
        run = play(lab, "urgent", release="patch", live_packages=LIVE, live_check="lab-runtime")
    assert (run.rc, runtimes(lab), log.held()) == (0, ["1.0-1"] * 2, [])
    assert run.text.index("cpu1 passed") < run.text.index("cpu2 changing")


def test_a_revoked_release_is_not_restored(lab):
    assert play(lab, "revoke", revoke="patch").rc == 0
    with jobs_survive(lab, "cpu2"):
        run = play(lab, "urgent", release="next", live_packages=LIVE, live_check=["false"])
        assert "cpu1 stays out of service: release patch is revoked" in run.errors
        assert play(lab, "cancel").rc == 0
    assert out_of_service(lab) == {"cpu1": "motley: upgrade: release patch is revoked"}
    assert runtimes(lab) == ["2.0-1", "1.0-1"]


def test_it_stays_revoked_though_no_variable_says_so(lab):
    assert "release autumn was revoked" in play(lab, "upgrade", release="autumn").errors
