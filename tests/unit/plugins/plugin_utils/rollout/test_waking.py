import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import node_state
from ansible_collections.motley.cluster.plugins.plugin_utils.overview.forecast import targets_of
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout import waking
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.plan import make_plan
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

from tests.support.simulation import RELEASES, Simulation

HOSTS = ["a1", "a2", "a3", "b1", "b2"]


class Sleepy(Simulation):
    def sleep(self, *hosts):
        for host in hosts:
            self.nodes[host].reachable = False

    def _state(self, node):
        state = super()._state(node)
        if node.reachable:
            return state
        fields = {"State": f"{state.state}+POWERED_DOWN", "Reason": state.reason}
        return node_state(fields, None, {})

    def view(self, mode, visited=(), **variables):
        options = parse_options({f"motley_{name}": value for name, value in variables.items()})
        states = {host: state._asdict() for host, state in self.states().items()}
        return View(self._cluster(visited), states, options, mode)

    def due(self, mode="upgrade", limit=HOSTS, **variables):
        view = self.view(mode, **variables)
        targets = targets_of(view.cluster, dict.fromkeys(HOSTS, (RELEASES, "new")))
        asleep = [host for host, state in self.states().items() if state.asleep]
        return waking.due(view, asleep, limit, targets)

    def _write(self, outcome):
        if "awake" in outcome.result:
            self.awake.append(outcome.result["awake"])
        return super()._write(outcome)


@pytest.fixture
def sim(tmp_path, monkeypatch):
    made = Sleepy(HOSTS, tmp_path, monkeypatch)
    made.awake = []
    return made


def test_an_upgrade_wakes_only_those_that_it_can_move(sim):
    sim.play(limit=["a1"])
    sim.nodes["a3"].reason = "new fan"
    sim.sleep(*HOSTS)
    assert sim.due(limit=HOSTS[:4], defer_classes=["b"]) == (
        ["a2"],
        {
            "a3": "asleep, and out of service: IDLE+DRAIN+POWERED_DOWN (new fan)",
            "b1": "asleep, and its class is put off",
        },
    )


def test_a_canary_is_woken_for_its_observation(sim):
    sim.play(limit=["a1"])
    sim.sleep("a1")
    assert (sim.due().wake, sim.due(observation="1h").wake) == ([], ["a1"])


@pytest.mark.parametrize(
    ("mode", "variables", "woken"),
    [
        pytest.param("qualify", {}, ["b1"], id="one where none is awake"),
        pytest.param("qualify", {"canaries": ["a3", "b2"]}, ["a3", "b2"], id="those named"),
        pytest.param("qualify", {"qualify_all": True}, HOSTS[1:], id="all"),
        pytest.param("cancel", {}, [], id="nothing to give back"),
    ],
)
def test_other_rollouts(sim, mode, variables, woken):
    sim.sleep(*HOSTS[1:])
    assert sim.due(mode, **variables) == (woken, {})


def test_sleepers_are_capacity_and_are_not_warmed_up(sim):
    workloads = {"W": {"cpus": 4, "pools": ["a"], "replicas": 2, "warmup": {"command": "true"}}}
    sim.sleep("a2", "a3")
    assert sim.play(limit=["a1"], workloads=workloads, max_unavailable=1)["status"] == "done"
    assert sim.hosts_that("warmed") == []


def test_a_node_may_sleep_again_as_soon_as_it_is_done(sim):
    sim.play(max_unavailable=1)
    assert sorted(sim.awake[0]) == HOSTS
    assert sorted({len(each) for each in sim.awake}) == [0, 1, 2, 3, 4, 5]


def test_one_that_did_not_wake_is_left_out_and_is_no_canary(sim):
    sim.target, unwoken = "new", {"a2": "it did not wake"}
    assert make_plan(sim.view("upgrade", ["a1"]), ["a1"], unwoken)["left_out"] == unwoken
    with pytest.raises(InputError, match=r"a2, which is left out \(it did not wake\)"):
        make_plan(sim.view("upgrade", ["a1"], canaries=["a2"]), ["a1"], unwoken)
