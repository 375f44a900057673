"""`site` on a cluster that is in service. One job runs throughout, and must survive every test."""

import copy
from contextlib import contextmanager

import pytest
import yaml

from tests.support.labs import (
    decodes,
    inventory_of,
    job_runs,
    munge_keys,
    needs_root,
    output,
    running_lab,
    slurm_setting,
    snapshot,
    start_job,
)
from tests.support.playbooks import run_playbook

pytestmark = needs_root


class Site:
    """An operator's inventory, which keeps the edits that worked."""

    def __init__(self, lab, path):
        self.lab, self.path = lab, path
        self.all = inventory_of(lab)["all"]
        # So that a compute node is the play's first host, on which run_once tasks run.
        self.all["children"] = dict(sorted(self.all["children"].items()))
        self.compute = self.all["children"]["slurm_compute"]["hosts"]
        self.spare = self.compute.pop("cpu2")

    def run(self, settings=None, **options):
        edited = copy.deepcopy(self.all)
        edited["vars"]["slurm_settings"].update(settings or {})
        self.path.write_text(yaml.safe_dump({"all": edited}, sort_keys=False))
        run = run_playbook(self.lab, "site", inventory=self.path, **options)
        if not run.errors:
            self.all["vars"] = edited["vars"]
        return run

    def configs(self):
        return {host: self.on(host, "cat /etc/slurm/*.conf") for host in ["ctl", *self.compute]}

    def on(self, host, command):
        return output(self.lab, host, command)

    def nodes(self):
        return set(self.on("ctl", "sinfo -hN -o %N").split())

    @contextmanager
    def without(self, host):
        self.lab.disconnect(host)
        try:
            yield
        finally:
            self.lab.reconnect(host)


def actions(run):
    done = (r for r in run.results() if r["task"].endswith(" with them"))
    return {r["host"]: r["res"]["action"] for r in done if r["res"]["action"]}


@pytest.fixture(scope="module")
def in_service(tmp_path_factory):
    with running_lab("site-changes", ["ctl", "cpu1", "cpu2", "a100-1"]) as lab:
        site = Site(lab, tmp_path_factory.mktemp("inventory") / "hosts.yml")
        assert site.run().rc == 0
        yield site, start_job(lab, "cpu1")


@pytest.fixture
def site(in_service):
    site, job = in_service
    yield site
    assert job_runs(site.lab, job, "cpu1")


def test_a_limit_to_one_node_changes_nothing(site):
    before = snapshot(site.lab)
    run = site.run(limit="cpu1")
    assert (run.rc, run.changed) == (0, [])
    assert snapshot(site.lab) == before


def test_a_change_needs_the_controller_in_the_limit(site):
    before = snapshot(site.lab)
    run = site.run({"KillWait": 31}, limit="cpu1")
    assert "the controller ctl is not in this run" in run.errors
    assert snapshot(site.lab) == before


def test_a_change_that_only_reconfigures(site):
    run = site.run({"MinJobAge": 601})
    assert run.rc == 0
    assert set(actions(run).values()) == {"reconfigured"}
    assert slurm_setting(site.lab, "MinJobAge") == "601 sec"


def test_a_change_that_restarts_the_controller_first(site):
    before = site.on("cpu1", "pgrep -x slurmd")
    run = site.run({"AuthInfo": "ttl=301"})
    assert run.rc == 0
    assert next(iter(actions(run))) == "ctl"
    assert set(actions(run).values()) == {"restarted"}
    assert site.on("cpu1", "pgrep -x slurmd") != before
    assert slurm_setting(site.lab, "AuthInfo") == "ttl=301"


REJECTED = {
    "misspelt": ({"MaxJobCuont": 5}, "MaxJobCuont"),
    "by slurmctld": ({"SchedulerType": "sched/none"}, "previous configuration is running again"),
}


@pytest.mark.parametrize(("settings", "message"), REJECTED.values(), ids=REJECTED)
def test_a_rejected_key_replaces_nothing(site, settings, message):
    before = site.configs()
    assert message in site.run(settings).errors
    assert site.configs() == before
    assert site.on("ctl", "srun -w cpu1 hostname") == "cpu1"


def test_a_key_that_only_slurmd_rejects_leaves_the_nodes_working(site):
    before = site.configs()
    run = site.run({"SlurmdUser": "nobody"})
    assert "previous configuration is running again" in run.errors
    assert site.configs() == before
    assert site.on("ctl", "srun -w cpu1 hostname") == "cpu1"


def test_a_change_that_would_end_the_job_is_refused(site):
    before = snapshot(site.lab)
    run = site.run({"SlurmdPort": 7818}, args=["-e", "slurm_risk_jobs=false"])
    assert "1 job(s), and this change would end some: SlurmdPort changes" in run.errors
    assert snapshot(site.lab) == before


def test_a_controller_that_is_down_stops_the_run(site):
    before = snapshot(site.lab)
    with site.without("ctl"):
        run = site.run({"KillWait": 32})
    assert run.errors.startswith("ctl: the first controller could not be reached")
    assert snapshot(site.lab) == before


def test_keys_replaced_behind_munged_are_put_back(site):
    key = site.on("ctl", "base64 -w0 /etc/munge/munge.key")
    for host in ("ctl", "a100-1"):
        site.on(host, "head -c 128 /dev/urandom >/etc/munge/munge.key")
    run = site.run()
    assert run.rc == 0
    assert "a100-1,ctl: munge.key was replaced behind munged" in run.text
    assert set(munge_keys(site.lab, ["ctl", *site.compute]).values()) == {key}
    assert decodes(site.lab, "a100-1", "ctl")


def test_a_munged_that_runs_with_another_key_is_restarted(site):
    key = "/etc/munge/munge.key"
    site.on("a100-1", f"printf x >>{key}; systemctl restart munge; truncate -s -1 {key}")
    assert not decodes(site.lab, "a100-1", "ctl")
    assert site.run(limit="a100-1").changed == [("a100-1", "Run munged with that key")]
    assert decodes(site.lab, "a100-1", "ctl")


def test_a_lost_gpu_drains_its_node_and_an_operators_drain_stays(site):
    def reasons():
        return dict(row.split("|") for row in site.on("ctl", "sinfo -hN -o '%N|%E'").splitlines())

    before = site.configs()
    site.on("ctl", "scontrol update NodeName=cpu1 State=DRAIN Reason='bad DIMM'")
    site.lab.remove_gpu("a100-1", 1)
    assert site.run().rc == 0
    assert "3 of 4 a100 accelerators are present" in reasons()["a100-1"]
    assert site.configs() == before

    site.lab.restore_gpus("a100-1")
    assert site.run().rc == 0
    assert (reasons()["cpu1"], reasons()["a100-1"]) == ("bad DIMM", "none")
    assert site.on("ctl", "srun --gres=gpu:a100:4 hostname") == "a100-1"
    site.on("ctl", "scontrol update NodeName=cpu1 State=RESUME")


def test_an_added_node_runs_jobs(site):
    site.compute["cpu2"] = site.spare
    assert site.run().rc == 0
    assert site.on("ctl", "srun -w cpu2 hostname") == "cpu2"


def test_a_partition_that_motley_does_not_know_stops_the_run(site):
    site.on("ctl", "scontrol create PartitionName=byhand Nodes=cpu1")
    before = snapshot(site.lab)
    assert "partition(s) byhand, which Motley does not know" in site.run({"KillWait": 33}).errors
    assert snapshot(site.lab) == before
    site.on("ctl", "scontrol delete PartitionName=byhand")


def test_an_empty_node_is_removed(site):
    del site.compute["cpu2"]
    assert site.run().rc == 0
    assert site.nodes() == {"cpu1", "a100-1"}


def test_a_first_host_that_is_down_stays_in_slurm_conf(site):
    with site.without("cpu1"):
        run = site.run({"MinJobAge": 602})
    assert run.results("runner_on_start")[1]["host"] == "cpu1"
    assert (list(run.stats["dark"]), run.errors) == (["cpu1"], "")
    assert slurm_setting(site.lab, "MinJobAge") == "602 sec"
    assert site.nodes() == set(site.compute)
