"""New firmware, a lost GPU and a retirement, one after the other, beside two running jobs."""

import json
import re
import shlex

import pytest

from tests.support.labs import job_runs, output, snapshot, start_job
from tests.support.lifecycle import configured_lab, jobs_survive
from tests.support.playbooks import run_playbook

NODES = ["ctl", "cpu1", "a100-1", "a100-2"]
# The workload's gate leaves a trace of the firmware that it ran on.
GATE = ["sh", "-c", "cat /sys/class/dmi/id/bios_version >> /tmp/gated"]
E30 = {"replicas": 4, "accelerators": {"count": 1}, "gates": {"correctness": {"command": GATE}}}


@pytest.fixture(scope="module")
def lab():
    variables = {"motley_workloads": {"E30": E30}, "motley_max_unavailable": 2}
    with configured_lab("accept", NODES, variables) as lab:
        assert run_playbook(lab, "qualify", limit="a100-1").rc == 0
        with jobs_survive(lab, "cpu1", "a100-2"):
            yield lab


def play(lab, name, check=False, **variables):
    extravars = {f"motley_{key}": value for key, value in variables.items()}
    return run_playbook(lab, name, extravars=extravars, check=check)


def shown(lab, node, key):
    found = re.search(rf" {key}=(\S*)", output(lab, "ctl", f"scontrol -o show node {node}"))
    return found and found[1]


def ledger(lab, query):
    code = (
        "import json, sqlite3, sys; db = sqlite3.connect('/var/lib/motley/ledger.db');"
        "print(json.dumps([row[0] for row in db.execute(sys.argv[1])]))"
    )
    return json.loads(output(lab, "ctl", shlex.join(["python3", "-c", code, query])))


def record(lab, node):
    return json.loads(ledger(lab, f"SELECT record FROM nodes WHERE host = '{node}'")[0])


def history(lab, node, kind):
    return ledger(lab, f"SELECT detail FROM events WHERE host = '{node}' AND kind = '{kind}'")


def test_half_a_class_gets_new_firmware_and_keeps_its_features(lab):
    features = shown(lab, "a100-2", "AvailableFeatures")
    name, workload = features.split(",")
    assert workload == "E30"
    lab.flash_bios("a100-1", "2.0")
    assert "has not passed the gates since this changed" in play(lab, "discover").text
    assert shown(lab, "a100-1", "State") == "IDLE"

    before = snapshot(lab)
    look = play(lab, "accept", check=True, hosts=name)
    assert look.rc == 0
    assert "a100-1: firmware: the BIOS is 2.0, and was 1.0" in look.text
    assert "a100-2: is as recorded" in look.text
    assert snapshot(lab) == before

    began = float(output(lab, "ctl", "date +%s"))
    assert play(lab, "accept", hosts=name).rc == 0
    assert output(lab, "a100-1", "cat /tmp/gated").split() == ["1.0", "2.0"]
    assert shown(lab, "a100-1", "State") == "IDLE"
    assert {shown(lab, node, "AvailableFeatures") for node in NODES[2:]} == {features}
    assert output(lab, "ctl", f"srun -I20 -C '{name}&E30' -w a100-1 hostname") == "a100-1"
    now = record(lab, "a100-1")
    assert "untested" not in now
    assert "root on " in now["accepted"]["by"]
    assert now["accepted"]["time"] >= began
    assert "accepted" not in record(lab, "a100-2")


def test_a_lost_gpu_is_accepted_only_with_a_second_word(lab):
    lab.remove_gpu("a100-1", 3)
    before = snapshot(lab)
    for name, variable in (("accept", "hosts"), ("discover", "accept_hardware")):
        refused = play(lab, name, **{variable: "a100-1"})
        assert refused.rc != 0
        assert "3 of 4 a100" in refused.errors
        assert "-e motley_accept_loss=a100-1" in refused.errors
    assert snapshot(lab) == before

    assert play(lab, "accept", hosts="a100-1", accept_loss="a100-1").rc == 0
    assert shown(lab, "a100-1", "State") == "IDLE"
    assert shown(lab, "a100-1", "AvailableFeatures").startswith("a100_3xa100_")
    listed = output(lab, "ctl", "srun -I20 -w a100-1 --gres=gpu:a100:3 nvidia-smi -L")
    assert len(listed.splitlines()) == 3
    assert "3 of 4 a100" in history(lab, "a100-1", "accepted")[-1]
    assert "untested" not in record(lab, "a100-1")


def test_the_budget_refuses_a_retirement(lab):
    before = snapshot(lab)
    refused = play(lab, "retire", hosts="a100-2")
    assert refused.rc != 0
    assert "E30 has room for 3 of 4 replicas" in refused.errors
    assert "DRAIN" not in shown(lab, "a100-2", "State")
    assert snapshot(lab) == before


def test_a_node_retires_after_its_job_and_keeps_its_history(lab):
    job = start_job(lab, "a100-1")
    waiting = play(lab, "retire", hosts="a100-1", time_limit="2s", reason="sold, it's old")
    assert waiting.rc == 0
    assert f"a100-1: waiting for job {job}" in waiting.text
    assert "DRAIN" in shown(lab, "a100-1", "State")
    assert job_runs(lab, job, "a100-1")

    lab.run("ctl", f"scancel {job}")
    assert play(lab, "retire", hosts="a100-1").rc == 0
    assert set(output(lab, "ctl", "sinfo -hN -o %N").split()) == {"cpu1", "a100-2"}
    for node in ("ctl", "cpu1", "a100-2"):
        assert "a100-1" not in output(lab, node, "cat /etc/slurm/slurm.conf /etc/slurm/gres.conf")
    assert lab.run("a100-1", "pgrep -x slurmd", check=False).returncode == 1
    assert history(lab, "a100-1", "retired")[0].endswith("sold, it's old")
    assert len(history(lab, "a100-1", "accepted")) == 2

    again = play(lab, "site")
    assert (again.rc, again.changed) == (0, [])
    assert "a100-1: retired" in again.text


def test_a_retired_node_comes_back_through_the_gates(lab):
    passes = len(history(lab, "a100-1", "checked"))
    assert play(lab, "retire", hosts="a100-1", reinstate=True).rc == 0
    assert play(lab, "site").rc == 0
    assert len(history(lab, "a100-1", "checked")) == passes + 1
    assert output(lab, "ctl", "srun -I20 -w a100-1 hostname") == "a100-1"
