"""The playbook `power` and Slurm, on a light node with an IPMI BMC."""

import pytest

from tests.lab import bmc
from tests.lab.diskless.light_power import is_on
from tests.support.labs import job_runs, output, start_job
from tests.support.playbooks import run_playbook

NODE = "cpu2"


def power(lab, state, check=False, hosts=NODE, **variables):
    given = {"motley_hosts": hosts, "power_state": state, "motley_max_unavailable": 2, **variables}
    run = run_playbook(lab, "power", extravars=given, check=check, diff=True, verbosity=3)
    assert not run.reveals(bmc.PASSWORD)
    return run


def shown(lab):
    return output(lab, "ctl", f"sinfo --noheader --Node --nodes {NODE} --format '%T|%E' | head -1")


@pytest.fixture(autouse=True)
def _left_in_service(lab):
    yield
    # By name, since a job that lost its node is requeued, and on no node.
    lab.run("ctl", "scancel --name=wrap", check=False)
    if not is_on(lab, NODE):
        power(lab, "on")
    lab.run("ctl", f"scontrol update NodeName={NODE} State=RESUME", check=False)
    idle = f"until sinfo --noheader --nodes {NODE} --format %T | grep -qx idle; do sleep 1; done"
    lab.run("ctl", "timeout 60 bash", input=idle)


def test_a_node_with_a_job_keeps_its_power_unless_forced(lab):
    job = start_job(lab, NODE)
    run = power(lab, "off")
    assert f"{NODE}: it runs job {job}" in run.errors
    assert job_runs(lab, job, NODE)
    assert shown(lab).endswith("|none")

    assert power(lab, "cycle", power_force="true").rc == 0
    assert not job_runs(lab, job, NODE)
    assert shown(lab).endswith("|none")


def test_off_holds_the_node_until_on_has_it_back(lab):
    planned = power(lab, "off", check=True)
    assert "would be turned off; would stay drained" in planned.text
    assert (is_on(lab, NODE), shown(lab)) == (True, "idle|none")

    assert power(lab, "off", motley_reason="new fan").rc == 0
    assert not is_on(lab, NODE)
    assert "|motley: power: off, by " in shown(lab)
    assert shown(lab).endswith("new fan")
    again = power(lab, "off")
    assert (again.rc, again.changed) == (0, [])

    assert power(lab, "on").rc == 0
    assert output(lab, "ctl", f"srun --immediate=30 -w {NODE} -D /tmp hostname") == NODE


def test_the_budget_holds(lab):
    run = power(lab, "off", check=True, hosts="cpu[1-2]", motley_max_unavailable=1)
    assert "the cluster cannot spare it" in run.errors


def test_somebody_elses_drain_outlasts_a_cycle(lab):
    lab.run("ctl", f"scontrol update NodeName={NODE} State=DRAIN Reason='bad DIMM'")
    started = f"scontrol show node {NODE} | grep -o 'SlurmdStartTime=\\S*'"
    before = output(lab, "ctl", started)
    run = power(lab, "cycle")
    assert f"{NODE}: cycled; its drain stays (bad DIMM)" in run.text
    registered = f'until [ "$({started})" != {before} ]; do sleep 1; done'
    lab.run("ctl", "timeout 60 bash", input=registered)
    assert shown(lab).endswith("|bad DIMM")
