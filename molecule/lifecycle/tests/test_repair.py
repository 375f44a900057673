"""GPUs are swapped and nodes join, while a job runs. Each test starts where the last left off."""

import json

import pytest
import yaml

from tests.lab.machines import A30, UNHEARD_OF
from tests.support.background import Background
from tests.support.labs import inventory_of, job_runs, output, running_lab, snapshot, start_job
from tests.support.lifecycle import jobs_survive
from tests.support.playbooks import release, run_playbook
from tests.support.slurm_records import SlurmLog, out_of_service

NODE, SHORT, UNKNOWN = "a100-1", "a100-2", "h100-1"
NAMED = {"motley_hosts": NODE}
REPAIRED = {**NAMED, "motley_repaired": "true"}
LEDGER = """python3 -c "import sqlite3, sys
print(sqlite3.connect('/var/lib/motley/ledger.db').execute(sys.stdin.read()).fetchone()[0])"
"""


def list_nodes(lab, *names):
    """Leave only these compute nodes in the inventory."""
    whole = lab.state / "hosts.yml"
    if not whole.exists():
        whole.write_text(yaml.safe_dump(inventory_of(lab), sort_keys=False))
    inventory = yaml.safe_load(whole.read_text())
    group = inventory["all"]["children"]["slurm_compute"]
    group["hosts"] = {name: group["hosts"][name] for name in names}
    inventory["all"]["vars"].update(release("autumn"))
    (lab.inventory / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))


def record(lab, host):
    query = f"SELECT record FROM nodes WHERE host = '{host}'"
    return json.loads(lab.run("ctl", LEDGER, input=query).stdout)


def gres(lab, node):
    return output(lab, "ctl", f"sinfo -h -p all -n {node} -o %G")


def queue(lab, options):
    """Submit a user's job that cannot start yet."""
    return output(lab, "ctl", f"sbatch --parsable -D /tmp -o /dev/null {options} --wrap true")


def started(log, node):
    return [each.job for each in log.records() if each[:2] == ("started", node)]


def await_end(lab, job):
    lab.run("ctl", f"timeout 90 sh -c 'while squeue -h -j {job} | grep -q .; do sleep 0.3; done'")
    assert "JobState=COMPLETED" in output(lab, "ctl", f"scontrol show job {job}")


@pytest.fixture(scope="module")
def cluster():
    with running_lab("repair", ["ctl", "cpu1", NODE, SHORT, UNKNOWN]) as lab:
        list_nodes(lab, "cpu1", NODE)
        run = run_playbook(lab, "site")
        assert run.rc == 0
        assert out_of_service(lab) == {}
        assert f"{NODE} checked: on autumn (discovery, job, cpu, cuda" in run.text
        with jobs_survive(lab, "cpu1") as jobs:
            yield lab, jobs["cpu1"]


@pytest.fixture
def lab(cluster):
    lab, job = cluster
    yield lab
    assert job_runs(lab, job, "cpu1")


def test_a_node_that_a_workload_needs_is_not_held(lab):
    needs = {"motley_workloads": {"W": {"accelerators": {"count": 4}, "replicas": 1}}}
    run = run_playbook(lab, "repair", extravars={**NAMED, **needs})
    assert "W has room for 0 of 1 replicas" in run.errors
    assert out_of_service(lab) == {}


def test_repair_drains_a_node_and_says_when_it_is_empty(lab):
    job = start_job(lab, NODE)
    with Background(lab, "repair", {**NAMED, "motley_reason": "Xid 79; $(it's bad)"}) as run:
        run.until(f"{NODE}: NOT empty: job {job} may run with no time limit")
        assert out_of_service(lab) == {NODE: "motley: repair: Xid 79; $(it's bad)"}
        assert job_runs(lab, job, NODE)
        lab.run("ctl", f"scancel {job}")
        assert run.wait() == 0
        assert f"{NODE}: empty, and may be powered off" in run.output


def test_a_bad_replacement_stays_out(lab):
    log, before = SlurmLog(lab), record(lab, NODE)["hardware"]["accelerators"][1]["uuid"]
    job = queue(lab, "--gres=gpu:1")
    lab.swap_gpu(NODE, 1)
    lab.corrupt_gpu(NODE, 1)
    run = run_playbook(lab, "repair", extravars=REPAIRED)
    assert run.rc != 0
    assert "the a100 at 0000:28:00.0 was swapped" in run.text
    assert out_of_service(lab)[NODE].startswith("motley: repair: the cuda gate failed: the GPU at")
    assert record(lab, NODE)["hardware"]["accelerators"][1]["uuid"] != before
    assert started(log, NODE)
    assert job not in started(log, NODE)
    lab.run("ctl", f"scancel {job}")


def test_an_unknown_card_joins_and_a_missing_one_does_not(lab):
    lab.change_cards(UNKNOWN, UNHEARD_OF)
    lab.remove_gpu(SHORT, 3)
    list_nodes(lab, "cpu1", NODE, SHORT, UNKNOWN)
    log, job = SlurmLog(lab), queue(lab, "-p all --exclusive")
    lab.disconnect(NODE)  # The technician has it again, with its power off.
    try:
        run = run_playbook(lab, "site")
    finally:
        lab.reconnect(NODE)
    assert (list(run.stats["dark"]), run.errors) == ([NODE], "")
    out = out_of_service(lab)
    assert sorted(out) == [NODE, SHORT]
    assert out[NODE].startswith("motley: repair: ")
    assert out[SHORT].startswith("motley: differs: accelerators 3 x a100 (10de:20b0) instead of 4")
    assert f"{SHORT}: held (differs: " in run.text
    assert gres(lab, UNKNOWN).startswith("gpu:nvidia_23fe:8")
    await_end(lab, job)
    # The job had waited for any node, and got this one only after the gates' two jobs.
    assert started(log, UNKNOWN)[2:] == [job]
    assert started(log, SHORT) == []


def test_a_dry_run_shows_the_new_parts_and_changes_nothing(lab):
    lab.swap_gpu(NODE, 1, A30)
    before = snapshot(lab)
    assert "motley_accept_loss=a100-1" in run_playbook(lab, "repair", extravars=REPAIRED).errors
    variables = {**REPAIRED, "motley_accept_loss": NODE}
    run = run_playbook(lab, "repair", extravars=variables, check=True, limit=f"ctl,{NODE}")
    assert run.rc == 0
    assert "GRES gpu:a100:4 becomes gpu:a100:3,gpu:a30:1" in run.text
    assert snapshot(lab) == before


def test_a_good_replacement_returns_with_its_gres(lab):
    run = run_playbook(lab, "repair", extravars={**REPAIRED, "motley_accept_loss": NODE})
    assert run.rc == 0
    assert list(out_of_service(lab)) == [SHORT]
    assert output(lab, "ctl", "timeout 90 srun --gres=gpu:a30:1 hostname") == NODE
    stored = record(lab, NODE)
    assert stored["accepted"]["by"]
    assert "untested" not in stored
