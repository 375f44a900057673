"""The gates on named nodes, and the holds that repairs place, against made-up nodes."""

from contextlib import suppress

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import scheduler
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import holds, repair, retirement
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout import gating
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout import steps as rollout_steps
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.summary import summarise
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.trial import Failure
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

from tests.support.simulation import KilledError, Simulation

WORKLOAD = {"W": {"cpus": 4, "pools": ["a"]}}


class Holding(Simulation):
    def view(self, kind=gating.GateView, **variables):
        options = parse_options({f"motley_{name}": value for name, value in variables.items()})
        states = {host: state._asdict() for host, state in self.states().items()}
        return kind(self._cluster(list(self.nodes)), states, options, gating.MODE)

    def holds(self):
        nodes = self.ledger.read()["nodes"]
        return {host: node["hold"]["why"] for host, node in nodes.items() if node["hold"]}

    def hold(self, host, why):
        hold = holds.make(why, "a reason", "me", 0)
        self.ledger.write(self.ledger.read([])["lock"]["generation"], {host: {"hold": hold}})
        scheduler.hold(self, {host: holds.order(hold)}, False, False)

    def take(self, *hosts, reason="", **variables):
        taken = self._write(repair.take(self.view(View, **variables), hosts, reason, "me"))
        scheduler.hold(self, taken["hold"], True, False)

    def give_back(self, *hosts):
        return self._write(repair.give_back(self.view(), hosts, [], "me"))

    def gate(self, *hosts, kill_after=None, **variables):
        self.steps_left = kill_after
        plan = {**gating.make_plan(self.view(**variables), hosts), "began": self.clock}
        self.ledger.acquire(self.ledger.read([])["lock"]["generation"], "me", 60, takeover=True)
        for _ in range(50):
            admitted = self._follow(gating.admit(self.view(**variables), plan))
            if admitted["stop"]:
                return summarise(plan, self.ledger.read([], True)["events"], admitted["stop"])
            work = self._write(gating.begin(self.view(**variables), admitted["hosts"]))["work"]
            if not work:
                self.clock += 100
                continue
            errors = {host: self._apply(host, None) for host in work}
            judged = rollout_steps.judge(self.view(**variables), errors).result
            outputs = scheduler.run_gates(self, judged["run"])
            self._step()
            failures = {host: Failure(*parts) for host, parts in judged["failures"].items()}
            view = self.view(**variables)
            settled = self._follow(gating.settle(view, judged["gates"], failures, outputs))
            self._write(gating.finish(self.view(**variables), settled["passed"]))
        raise AssertionError("the run does not end")

    def _follow(self, outcome):
        result = self._write(outcome)
        scheduler.hold(self, result["hold"], False, False)
        return self._act({"labels": {}, "managed": [], **result})


@pytest.fixture
def sim(tmp_path, monkeypatch):
    return Holding(["a1", "a2", "a3", "b1"], tmp_path, monkeypatch)


def test_serving_nodes_are_tested_within_the_budget_and_after_their_jobs(sim):
    sim.start_job("a1", 250, limit=300)
    assert sim.gate("a1", "a2")["status"] == "done"
    assert sim.hosts_that("ran probe") == ["a2", "a1"]
    assert (sim.most_out, sim.hosts_that("drained"), sim.out_of_service()) == (1, [], [])


@pytest.mark.parametrize("why", [holds.JOINING, holds.DIFFERS, holds.CHANGED])
def test_held_nodes_need_no_budget_and_return(sim, why):
    for host in ("a1", "a2"):
        sim.hold(host, why)
    assert sim.gate("a1", "a2", "a3")["done"] == ["a1", "a2", "a3"]
    assert (sim.holds(), sim.out_of_service()) == ({}, [])


@pytest.mark.parametrize(
    ("before", "after"), [(None, "repair"), ("changed", "repair"), ("differs", "joining")]
)
def test_a_failure_stays_out_and_no_other_node_is_taken(sim, before, after):
    if before:
        sim.hold("a1", before)
    sim.nodes["a1"].broken_on = ("1",)
    assert sim.gate("a1", "a2")["status"] == "stopped"
    assert (sim.holds(), sim.out_of_service()) == ({"a1": after}, ["a1"])
    assert sim.nodes["a1"].reason == f"motley: {after}: the cpu gate failed: it went wrong"
    assert sim.hosts_that("ran probe") == ["a1"]


def test_a_node_must_itself_pass_its_classs_workloads_and_fails_alone(sim):
    sim.play("qualify", "old", workloads=WORKLOAD)
    sim.hold("a2", holds.CHANGED)
    sim.nodes["a2"].workload_fails_on = ("1",)
    assert sim.gate("a2", workloads=WORKLOAD)["status"] == "stopped"
    assert sim.out_of_service() == ["a2"]
    assert sim.view().cluster.features("a1", WORKLOAD) == ["W"]


@pytest.mark.parametrize("steps", range(12))
def test_a_kill_at_any_step_lets_no_bad_node_in(sim, steps):
    for host in ("a1", "a2"):
        sim.hold(host, holds.JOINING)
    sim.nodes["a1"].broken_on = ("1",)
    with suppress(KilledError):
        sim.gate("a1", "a2", kill_after=steps)
    for mode in ("cancel", "qualify", "upgrade"):
        sim.play(mode, "old", max_unavailable=3)
        assert "a1" in sim.out_of_service()
    sim.gate("a1", "a2", max_unavailable=2)
    assert (sim.holds(), sim.out_of_service()) == ({"a1": "joining"}, ["a1"])


def test_nothing_returns_a_node_that_a_technician_has(sim):
    sim.take("a1", reason="fan 3")
    sim.nodes["a1"].reachable = False
    assert sim.play(max_unavailable=2)["remaining"] == ["a1"]
    sim.nodes["a1"].reachable = True
    assert sim.gate("a1")["remaining"] == ["a1"]
    assert scheduler.run_gates(sim, {"a1": [{}]})["a1"][0]["code"] == 1
    assert (sim.nodes["a1"].reason, sim.nodes["a1"].version) == ("motley: repair: fan 3", "1")


def test_a_repair_must_fit_the_budget_unless_the_node_is_out(sim):
    needy = {"W": {**WORKLOAD["W"], "replicas": 3}}
    with pytest.raises(InputError, match="a1: Without this host, W has room for 2 of 3"):
        sim.take("a1", workloads=needy)
    with pytest.raises(InputError, match="a2: max_unavailable is 1"):
        sim.take("a1", "a2")
    assert (sim.holds(), sim.out_of_service()) == ({}, [])
    sim.nodes["a1"].reason = "bad DIMM"
    sim.take("a1", workloads=needy)
    assert sim.nodes["a1"].reason == "motley: repair: bad DIMM"
    assert repair.take(sim.view(View), ["a1"], "", "me").events == []


def test_only_repair_takes_over_an_operators_drain(sim):
    sim.nodes["a1"].reason = "bad DIMM"
    sim.hold("a1", holds.CHANGED)
    assert sim.nodes["a1"].reason == "bad DIMM"
    assert sim.gate("a1")["remaining"] == ["a1"]
    sim.ledger.write(1, {}, lease=0)
    with pytest.raises(InputError, match=r"somebody else has drained it \(bad DIMM\)"):
        sim.give_back("a1")


def test_a_node_that_a_rollout_stranded_goes_back_to_its_last_good_release(sim):
    sim.nodes["a1"].cannot_install = ("1", "2")
    assert sim.play()["status"] == "stopped"
    sim.take("a1")
    stored = sim.ledger.read()["nodes"]["a1"]
    assert (stored["step"], stored["release"]["name"]) == (None, "old")
    assert sim.nodes["a1"].reason.startswith("motley: repair: ")


def test_a_return_is_refused_under_a_job_or_with_the_power_off(sim):
    sim.start_job("a1", 100, limit=600)
    sim.take("a1")
    sim.ledger.write(0, {}, lease=0)
    states = {"a1": sim.view().state("a1")}
    assert repair.occupancy({"a1": "a1"}, states) == [
        "a1: NOT empty: job 1 may run for up to 11 min."
    ]
    with pytest.raises(InputError, match="job 1 still runs"):
        sim.give_back("a1")
    sim.clock += 100
    sim.nodes["a1"].reachable = False
    with pytest.raises(InputError, match="did not reach it"):
        sim.give_back("a1")
    sim.nodes["a1"].reachable = True
    assert sim.give_back("a1", "a2")["hosts"] == ["a1"]
    assert sim.holds() == {"a1": "changed"}


def test_a_repair_is_no_way_around_accept(sim):
    sim.hold("a1", holds.DIFFERS)
    sim.take("a1")
    sim.take("a1", reason="another")
    sim.give_back("a1")
    assert sim.holds() == {"a1": "differs"}


def test_a_pass_does_not_return_a_node_that_a_technician_took_during_the_gates(sim):
    sim.hold("a1", holds.JOINING)
    judged = rollout_steps.judge(sim.view(), {"a1": None}).result
    outputs = scheduler.run_gates(sim, judged["run"])
    sim._write(repair.take(sim.view(View), ["a1"], "fan 3", "me"))  # Its drain is yet to come.
    settled = gating.settle(sim.view(), judged["gates"], {}, outputs)
    assert [event["kind"] for event in settled.events] == ["checked"]
    sim._follow(settled)
    assert (sim.out_of_service(), sim.nodes["a1"].reason) == (["a1"], "motley: repair: fan 3")


def test_a_retired_node_that_a_rollout_stranded_keeps_its_last_good_release(sim):
    sim.nodes["a1"].cannot_install = ("1", "2")
    sim.play()
    outcome = retirement.begin(sim.view(View), ["a1"], "sold", "me")
    assert outcome.nodes["a1"]["release"]["name"] == "old"


def test_a_reason_becomes_one_line():
    assert holds.parse_reason("Xid 79,\r\nfan 3\n") == "Xid 79, fan 3"
    with pytest.raises(InputError, match="control characters"):
        holds.parse_reason("\x1b[31m")
