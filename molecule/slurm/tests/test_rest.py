"""slurmrestd, and the key behind its tokens."""

import json

import pytest

from tests.support import rest
from tests.support.labs import inventory_of, output, slurm_setting
from tests.support.playbooks import run_playbook

KEY = "/etc/slurm/jwt_hs256.key"
PLAY = [{"hosts": "login", "gather_facts": False, "roles": ["motley.cluster.slurmrestd"]}]


@pytest.fixture(scope="module")
def api(lab):
    return rest.newest_api(lab)


def submit(lab, api, name, token):
    script = f"#!/bin/sh\nwhoami >/tmp/{name}\n"
    job = {"name": name, "partition": "cpu", "current_working_directory": "/tmp"}
    if api < "v0.0.39":
        body = {"script": script, "job": {**job, "environment": {"PATH": "/bin"}}}
    else:
        body = {"job": {**job, "script": script, "environment": ["PATH=/bin"]}}
    return rest.request(lab, f"/slurm/{api}/job/submit", "grace", token, body)


def listeners(node):
    """Read from /proc, since a light node has no ss."""
    rows = node("login").check_output("cat /proc/net/tcp*").splitlines()
    return [row.split()[1] for row in rows if row.split()[3] == "0A" and ":1AA4 " in row]


def test_a_job_submitted_through_rest_runs_as_the_tokens_user(lab, api):
    status, text = submit(lab, api, "by-rest", rest.token(lab, "grace"))
    assert status == 200, text
    lab.run("cpu1", "timeout 120 sh -c 'until [ -s /tmp/by-rest ]; do sleep 0.5; done'")
    assert output(lab, "cpu1", "cat /tmp/by-rest; rm /tmp/by-rest") == "grace"
    assert "JobName=by-rest" in output(
        lab, "ctl", f"scontrol show job {json.loads(text)['job_id']}"
    )


def test_a_job_without_a_valid_token_is_refused(lab, api):
    assert submit(lab, api, "refused", None)[0] == 401
    unsigned = rest.token(lab, "grace").rpartition(".")[0] + "." + "A" * 43
    assert submit(lab, api, "refused", unsigned)[0] >= 400
    assert output(lab, "ctl", "squeue -h --states=all --name=refused") == ""


def test_slurmdbd_takes_the_same_tokens(lab, api):
    if "db" not in lab.nodes:
        pytest.skip("this lab has no database host")
    status, text = rest.request(lab, f"/slurmdb/{api}/qos", "root", rest.token(lab, "root"))
    assert status == 200, text
    assert '"normal"' in text


def test_it_is_unprivileged_and_on_loopback(node):
    assert node("login").check_output("ps -C slurmrestd -o user:20=,group:20=").split() == [
        "slurmrestd",
        "slurmrestd",
    ]
    assert listeners(node) == ["0100007F:1AA4"]


def test_only_controllers_and_slurmdbd_have_the_key(lab, node):
    assert slurm_setting(lab, "AuthAltParameters") == f"jwt_key={KEY}"
    groups = inventory_of(lab)["all"]["children"]
    central = [groups.get(f"slurm_{name}", {}).get("hosts") for name in ("controller", "database")]
    holders = {host for hosts in central for host in hosts or ()}
    for host in lab.nodes:
        found = lab.run(host, f"stat -c '%U %a' {KEY}", check=False).stdout.strip()
        assert found == ("slurm 600" if host in holders else ""), host


def test_it_is_stopped_when_turned_off_and_comes_back(lab, node, api):
    try:
        assert run_playbook(lab, PLAY, extravars={"slurmrestd_enabled": "false"}).rc == 0
        assert listeners(node) == []
    finally:
        assert run_playbook(lab, PLAY).rc == 0
    assert rest.newest_api(lab) == api
    again = run_playbook(lab, PLAY)
    assert (again.rc, again.changed) == (0, [])
