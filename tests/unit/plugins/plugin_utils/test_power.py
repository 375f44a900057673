import pytest
from ansible_collections.motley.cluster.plugins.module_utils import scheduler
from ansible_collections.motley.cluster.plugins.module_utils.bmc import options, request
from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import (
    node_state,
    parse_nodes,
)
from ansible_collections.motley.cluster.plugins.plugin_utils import power
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

from tests.support.simulation import Node, Simulation

THEN, NOW = "2025-01-01T00:00:00", "2025-01-01T00:05:00"


@pytest.fixture
def farm(tmp_path, monkeypatch):
    return Simulation(["a1", "a2", "a3"], tmp_path, monkeypatch)


def obstacles(farm, *hosts, rename=None):
    states = {(rename or {}).get(h, h): state._asdict() for h, state in farm.states().items()}
    states.pop(None, None)
    options = parse_options({"motley_max_unavailable": 1})
    return power.obstacles(View(farm._cluster([]), states, options, "gate"), hosts)


def slurm(state, reason="", started=THEN, jobs=()):
    line = f"NodeName=a State={state} SlurmdStartTime={started}" + f" Reason={reason}" * bool(
        reason
    )
    return node_state(parse_nodes(line)["a"], None, dict.fromkeys(jobs))


def test_a_job_is_an_obstacle(farm):
    farm.start_job("a1", 60)
    assert obstacles(farm, "a1")["a1"].startswith("it runs job 1")
    assert obstacles(farm, "a2") == {}


def test_the_budget_counts_nodes_that_are_out_already(farm):
    assert list(obstacles(farm, "a1", "a2")) == ["a2"]
    farm.nodes["a3"].reason = "bad DIMM"
    assert "cannot spare it" in obstacles(farm, "a1")["a1"]
    assert obstacles(farm, "a3") == {}


def test_a_running_rollout_keeps_its_node(farm):
    farm.nodes["a1"].reason = "motley: upgrade: to new"
    assert obstacles(farm, "a1") == {}
    farm.ledger.acquire(0, "ann", 60, False)
    assert "a rollout has it (ann)" in obstacles(farm, "a1")["a1"]


def test_only_a_node_that_never_joined_may_be_unknown_to_the_scheduler(farm):
    farm.nodes["a4"] = Node()
    assert obstacles(farm, "a4", rename={"a4": None}) == {}
    assert "not known to be empty" in obstacles(farm, "a4", rename={"a4": "alias"})["a4"]
    assert "not known to be empty" in obstacles(farm, "a1", rename={"a1": None})["a1"]


@pytest.mark.parametrize(
    ("state", "taken"),
    [
        (slurm("IDLE"), True),
        (slurm("DOWN+NOT_RESPONDING", "Not responding"), True),
        (slurm("IDLE+DRAIN", "bad DIMM"), False),
        (slurm("DOWN", "on the bench"), False),
        (slurm("IDLE+DRAIN", "motley: repair: fan"), False),
        (slurm("IDLE+DRAIN", "motley: health: disk"), False),
    ],
)
def test_the_hold_replaces_nobody_elses(farm, monkeypatch, state, taken):
    monkeypatch.setattr(farm, "states", lambda: {"a1": state})
    scheduler.drain(farm, {"a1": "off"}, power.PURPOSE, False)
    assert farm.nodes["a1"].reason == "motley: power: off" * taken


@pytest.mark.parametrize(
    ("state", "problem"),
    [
        (slurm("IDLE+DRAIN", "motley: power: off"), None),
        (slurm("DOWN", "on the bench"), None),
        (slurm("MIXED+DRAIN", jobs=["7"]), "it runs job 7, which began just before the drain"),
        (slurm("IDLE"), "it could not be drained, and is IDLE"),
    ],
)
def test_the_look_after_the_drain(state, problem):
    assert power.unsafe(state._asdict()) == problem


@pytest.mark.parametrize(
    ("state", "back"),
    [
        (slurm("IDLE+DRAIN"), False),
        (slurm("DOWN+DRAIN", started=NOW), True),
        (slurm("DOWN+DRAIN+NOT_RESPONDING", started=NOW), False),
        (slurm("IDLE+DRAIN+INVALID_REG", started=NOW), False),
        (slurm("IDLE+DRAIN", started="None"), False),
    ],
)
def test_a_node_is_back_when_it_has_started_anew(state, back):
    assert power.is_back(state._asdict(), THEN) == back


@pytest.mark.parametrize(
    ("other", "clash"),
    [
        ({"address": "BMC1", "system": "ONE"}, True),
        ({"address": "ipmi://bmc1"}, True),
        ({"address": "bmc1", "system": "two"}, False),
        ({"address": "bmc1:8443", "system": "one"}, False),
    ],
)
def test_hosts_that_share_a_bmc(other, clash):
    places = {"a": options.locate({"address": "bmc1", "system": "one"}), "b": options.locate(other)}
    assert list(power.shared(places, ["a"])) == ["a"] * clash


@pytest.mark.parametrize(
    ("state", "was", "sent"),
    [("cycle", "off", "on"), ("off", "off", "status"), ("off", "powering on", "off")],
)
def test_a_node_found_off_gets_no_order_that_cuts_power(state, was, sent):
    assert power.pinned(request.parse({"state": state}), was).state == sent


def test_vital_hosts():
    found = power.vital({"slurm_controller": ["c"], "slurm_login": ["l"]}, "s", ["c", "j"])
    assert sorted(found) == ["c", "j", "s"]
