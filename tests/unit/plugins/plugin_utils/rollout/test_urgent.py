"""Urgent, live and revoked releases, on the simulated cluster."""

import random
from contextlib import suppress

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import revocation
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.summary import plan_lines

from tests.support.simulation import KilledError, Simulation

HOUR, DAY = 3600, 86400
FIVE = ["a1", "a2", "a3", "b1", "b2"]
WORKLOAD = {"W": {"cpus": 4, "pools": ["a"], "replicas": 2}}
LIVE = {"live_packages": "runtime", "live_check": "check-it"}


@pytest.fixture
def sim(tmp_path, monkeypatch):
    return Simulation(FIVE, tmp_path, monkeypatch)


def ended(sim):
    return [entry for entry in sim.log if entry[0] in ("requeued", "cancelled")]


def stuck(sim, limit=None):
    """Leave a rollout waiting on a2, which fills the budget, and fail if a2 serves before fix."""
    job = sim.start_job("a2", 5 * DAY, limit)
    assert sim.play(time_limit="1m")["remaining"] == ["a2"]
    sim.log.clear()

    def check():
        assert "a2" in sim.out_of_service() or sim.nodes["a2"].version == "3"

    sim.after_step = check
    return job


@pytest.mark.parametrize("limit", [None, 6 * DAY], ids=["drained", "reserved"])
@pytest.mark.parametrize("room", [1, 3])
def test_a_waiting_rollout_is_overtaken_and_its_job_requeued_at_the_deadline(sim, limit, room):
    job, began = stuck(sim, limit), sim.clock
    assert sim.play("urgent", "fix", deadline="2h", max_unavailable=room)["status"] == "done"
    assert ended(sim) == [("requeued", "a2", job, began + 2 * HOUR)]
    assert (set(sim.versions().values()), sim.out_of_service()) == ({"3"}, [])
    assert sim.most_out <= room
    assert plan_lines(sim.plan)[-1].split()[:3] == [job, "ann", "a2"]


def test_without_a_deadline_no_job_is_ended(sim):
    stuck(sim)
    summary = sim.play("urgent", "fix", time_limit="1d", max_unavailable=2)
    assert (summary["status"], summary["remaining"], ended(sim)) == ("waiting", ["a2"], [])
    assert sim.nodes["a2"].reason == "motley: upgrade: moving to fix"


def test_a_failed_canary_ends_no_other_nodes_job_and_keeps_the_holds(sim):
    stuck(sim)
    sim.nodes["a1"].broken_on = ["3"]
    summary = sim.play("urgent", "fix", deadline="now", max_unavailable=3)
    assert (summary["status"], ended(sim), sim.out_of_service()) == ("stopped", [], ["a2"])
    assert "Still held: a2. 'cancel' gives them back." in summary["verdict"]


@pytest.mark.parametrize(
    ("requeues", "asked", "done"),
    [(True, "Cancel", "cancelled"), (False, "requeue", "cancelled"), (True, None, "requeued")],
)
def test_only_jobs_that_could_outlast_the_deadline_are_named(sim, requeues, asked, done):
    sim.start_job("a1", 1800, limit=HOUR - 1)
    early, late = sim.start_job("a2", 600, limit=DAY), sim.start_job("b1", DAY, limit=DAY)
    sim.nodes["b1"].job_requeues = requeues
    assert sim.play("urgent", "fix", deadline="1h", at_deadline=asked)["status"] == "done"
    assert set(sim.plan["deadline"]["jobs"]) == {early, late}
    assert [entry[:3] for entry in ended(sim)] == [(done, "b1", late)]


def test_the_same_command_keeps_its_deadline_and_its_list(sim):
    named, began = sim.start_job("a1", DAY), sim.clock
    with pytest.raises(KilledError):
        sim.play("urgent", "fix", kill_after=0, deadline="1h")
    sim.clock += 600
    sim.start_job("b2", DAY)
    summary = sim.play("urgent", "fix", deadline="1h", time_limit="2h", max_unavailable=2)
    assert (summary["remaining"], ended(sim)) == (["b2"], [("requeued", "a1", named, began + HOUR)])
    assert sim.play("urgent", "fix", deadline="now")["status"] == "done"


def test_a_node_that_the_release_does_not_change_loses_no_job(sim):
    for host in FIVE:
        sim.start_job(host, DAY)
    assert sim.play("urgent", "renamed", deadline="now")["status"] == "done"
    assert (sim.log, sim.plan["deadline"]["jobs"]) == ([], {})


@pytest.mark.parametrize(
    ("mode", "variables", "message"),
    [
        ("upgrade", {"deadline": "1h"}, "'upgrade' ends no job"),
        ("urgent", {"deadline": "18:00"}, "names no time zone"),
        ("urgent", {"deadline": "1h", "at_deadline": "kill"}, "Write requeue or cancel"),
        ("urgent", {"live_packages": "a b"}, "'a b', which is no package's name"),
        ("urgent", {"live_check": "a && b"}, "motley_live_check.command has '&&'"),
        ("urgent", {"workloads": {"W": {**WORKLOAD["W"], "replicas": 3}}}, "1 short"),
    ],
)
def test_refusals(sim, mode, variables, message):
    with pytest.raises(InputError, match=message):
        sim.play(mode, "fix", **variables)
    assert sim.log == []


@pytest.mark.parametrize("seed", range(25))
def test_whatever_is_overtaken_and_however_often_the_run_dies(sim, seed):
    chance = random.Random(seed)
    limits = {"max_unavailable": chance.choice([1, 2, 3]), "workloads": WORKLOAD}

    def arrive(host):
        sim.start_job(host, chance.randrange(60, 3 * DAY), chance.choice([None, 3 * DAY]))

    for host in chance.sample(FIVE, 3):
        arrive(host)
    with suppress(KilledError):
        sim.play(kill_after=chance.randrange(60), time_limit="1h", **limits)
    taken, named = set(sim.out_of_service()), {}
    sim.log.clear()
    sim.plan = None

    def check():
        out = sim.out_of_service()
        passed = {host for host in FIVE if ("ran probe", host, "3") in sim.log}
        assert taken <= {*out, *passed}
        assert len([host for host in out if host[0] == "a"]) <= 1
        for pool in {"a", "b"} - {host[0] for host in passed}:
            assert [sim.nodes[h].version for h in FIVE if h[0] == pool].count("3") <= 1
        if listed := sim.plan["deadline"]:
            named.update(dict.fromkeys(listed["jobs"], listed["time"]))
        host = chance.choice(FIVE)
        if chance.random() < 0.05 and host not in out and not sim.states()[host].jobs:
            arrive(host)

    sim.after_step = check
    limits.update(deadline=chance.choice([None, "now", "3h"]), time_limit="60d")
    for _ in range(2):
        with suppress(KilledError):
            sim.play("urgent", "fix", kill_after=chance.randrange(25), **limits)
    assert sim.play("urgent", "fix", **limits)["status"] == "done"
    assert all(when >= named[job] for _, _, job, when in ended(sim))
    assert all(int(job) <= 3 for job in named)
    assert (set(sim.versions().values()), sim.out_of_service()) == ({"3"}, [])
    assert sim.most_out <= limits["max_unavailable"]


def test_a_first_test_on_the_new_release_costs_the_old_one_no_capacity(sim):
    assert sim.play("urgent", "fix", workloads=WORKLOAD)["status"] == "done"


def test_a_live_package_needs_no_drain_and_goes_canary_first(sim):
    sim.play("qualify", workloads=WORKLOAD)
    sim.log.clear()
    for host in FIVE:
        sim.start_job(host, DAY)
    full = {"W": {**WORKLOAD["W"], "replicas": 3}}
    assert sim.play(workloads=full, max_unavailable=3, **LIVE)["status"] == "done"
    assert {entry[0] for entry in sim.log} == {"changed live", "checked live"}
    assert {entry[1] for entry in sim.log[:4]} == {"a1", "b1"}
    assert (set(sim.versions().values()), len(sim.jobs())) == ({"2"}, 5)
    assert [host for host in FIVE if "W" in sim.nodes[host].labels] == FIVE[:3]


@pytest.mark.parametrize(("to", "safe"), [("new", "other"), ("kernel", "runtime")])
def test_anything_else_in_the_release_needs_the_drain(sim, to, safe):
    assert sim.play(to=to, live_packages=safe)["status"] == "done"
    assert (sim.hosts_that("changed live"), sorted(sim.hosts_that("changed"))) == ([], FIVE)


def test_a_live_change_frees_a_node_that_was_waiting(sim):
    stuck(sim)
    assert sim.play("urgent", "fix", deadline="now", **LIVE)["status"] == "done"
    assert (sim.out_of_service(), ended(sim), len(sim.jobs())) == ([], [], 1)


@pytest.mark.parametrize("fault", ["live_check_fails_on", "cannot_install"])
def test_a_failed_live_canary_is_restored_in_service(sim, fault):
    setattr(sim.nodes["a1"], fault, ["2"])
    summary = sim.play(**LIVE)
    assert "a1 was restored, and is in service on old." in summary["verdict"]
    assert (summary["status"], set(sim.versions().values()), sim.most_out) == ("stopped", {"1"}, 0)


def test_a_live_change_that_cannot_be_taken_back_drains_the_node(sim):
    sim.start_job("a1", DAY)
    sim.nodes["a1"].live_check_fails_on, sim.nodes["a1"].cannot_install = ["2"], ["1"]
    assert "a1 could not be restored." in sim.play(**LIVE)["verdict"]
    assert (sim.out_of_service(), len(sim.jobs())) == (["a1"], 1)
    assert sim.play(to="fix", **LIVE)["status"] == "done"


@pytest.mark.parametrize("fails", [False, True])
def test_live_canaries_are_observed_and_may_await_approval(sim, fails):
    assert sim.play(stop_after_canaries=True, **LIVE)["status"] == "approval"
    assert sim.hosts_that("changed live") == ["a1", "b1"]
    sim.nodes["a1"].live_check_fails_on = ["2"] * fails
    assert sim.play(observation="1h", **LIVE)["status"] == ("stopped" if fails else "done")
    assert sim.clock == 1000 + HOUR
    assert [h for h in FIVE if sim.nodes[h].version == "2"] == (["b1"] if fails else FIVE)


@pytest.mark.parametrize("point", range(0, 16, 2))
@pytest.mark.parametrize("then", ["upgrade", "cancel"])
def test_a_killed_live_change_is_finished_or_taken_back_with_no_drain(sim, point, then):
    with suppress(KilledError):
        sim.play(kill_after=point, **LIVE)
    assert sim.play(then, **LIVE)["status"] == "done"
    nodes = sim.ledger.read()["nodes"]
    recorded = {h: nodes[h]["release"]["stack"]["packages"]["runtime"] for h in FIVE}
    assert (recorded, sim.most_out) == (sim.versions(), 0)
    assert not any(node["step"] for node in nodes.values())


@pytest.mark.parametrize("how", [{}, LIVE], ids=["drained", "live"])
def test_a_failed_gate_does_not_restore_a_revoked_release(sim, how):
    sim.revoke("Old")
    sim.nodes["a1"].broken_on = sim.nodes["a1"].live_check_fails_on = ["2"]
    summary = sim.play(**how)
    assert summary["status"] == "stopped"
    assert any("a1 stays out of service: release old is revoked" in x for x in summary["verdict"])
    assert sim.play("cancel")["remaining"] == ["a1"]
    assert (sim.out_of_service(), sim.nodes["a1"].version) == (["a1"], "2")
    assert sim.play(to="fix", **how)["status"] == "done"
    assert (sim.out_of_service(), set(sim.versions().values())) == ([], {"3"})


@pytest.mark.parametrize(
    ("to", "message"), [("old", "old was revoked by me"), ("renamed", "pins the same as old")]
)
@pytest.mark.parametrize("mode", ["upgrade", "urgent"])
def test_a_revoked_release_is_no_target(sim, mode, to, message):
    sim.revoke("old")
    with pytest.raises(InputError, match=message):
        sim.play(mode, to)


def test_only_a_known_release_is_revoked(sim):
    with pytest.raises(InputError, match=r"'olde', which is no release. Did you mean 'old'"):
        sim.revoke("new, olde")
    assert sim.ledger.read()["notes"] == {}


def test_what_site_does_about_a_revoked_release(sim):
    def held(slurm, to):
        sim.target = to
        cluster = sim._cluster(["a1"])
        cluster.surveys["a1"]["slurm"] = slurm
        return revocation.held_release(cluster, "a1")

    sim.revoke("old")
    fresh = {"running": [], "installed": None}
    assert held({"running": ["slurmd"], "installed": "24"}, "old") is None
    with pytest.raises(InputError, match="'site' would put it back in service"):
        held({"running": [], "installed": "24"}, "new")
    for recorded in (True, False):
        if not recorded:
            sim.ledger.write(0, {"a1": {"release": None}})
        assert held(fresh, "new")["name"] == "new"
        with pytest.raises(InputError, match="a1: release old was revoked"):
            held(fresh, "old")


@pytest.mark.parametrize("seed", range(12))
def test_no_node_ever_comes_back_on_a_revoked_release(sim, seed):
    chance = random.Random(seed)
    name, version = chance.choice([("old", "1"), ("new", "2")])
    sim.start_job(chance.choice(FIVE), DAY, chance.choice([None, DAY]))
    sim.nodes[chance.choice(FIVE)].broken_on = chance.choice([(), ["2"], ["3"]])
    countdown, was_out = chance.randrange(1, 50), set()

    def check():
        nonlocal countdown, was_out
        countdown -= 1
        if countdown == 0:
            sim.revoke(name)
        out = set(sim.out_of_service())
        # A decision that was written just before the revocation is still carried out.
        if countdown < -1:
            assert version not in [sim.nodes[host].version for host in was_out - out]
        was_out = out

    sim.after_step = check
    runs = [("cancel", "new"), ("qualify", "new"), ("upgrade", "old"), ("urgent", "fix")]
    for mode, to in [("upgrade", "new"), *chance.sample(runs, 4)]:
        with suppress(KilledError, InputError):
            sim.play(mode, to, kill_after=chance.randrange(90), max_unavailable=3, time_limit="1h")
    for node in sim.nodes.values():
        node.broken_on = ()
    assert sim.play("urgent", "fix", max_unavailable=5)["status"] == "done"
    assert sim.out_of_service() == []
