import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.scheduler import NodeState
from ansible_collections.motley.cluster.plugins.plugin_utils import holds, retirement, slurm_config
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

from tests.support.surveys import cluster, hardware

HOSTS = ["n1", "n2", "n3"]
IDLE = NodeState("IDLE", "", True, True, False, False, None, [], 0, 8, [])._asdict()
DRAINED = {"in_service": False, "drained": True, "closed": True}


def view(replicas=8, held=None, states=None, pools=None, **options):
    stored = {
        host: {"record": {"hardware": hardware(8), "hostname": host, "address": None}}
        for host in HOSTS
    }
    for host, why in (held or {}).items():
        stored[host]["hold"] = holds.make(why, "sold", "ada", 0)
    contract = {"replicas": replicas, "accelerators": {"count": 1}, **(pools or {})}
    return View(
        cluster({}, {"n1": {"motley_pool": "old"}}, stored),
        {host: {**IDLE, **(states or {}).get(host, {})} for host in HOSTS},
        parse_options({"motley_workloads": {"W": contract}, **options}),
        "qualify",
    )


REFUSED = {
    "too few would be left": (view(17), ["n1"], "room for 16 of 17"),
    "together": (view(9), ["n1", "n2"], "n2: .* room for 8 of 9"),
    "another is down": (view(9, states={"n2": DRAINED}), ["n1"], "Out of service now: n2"),
    "another is on its way": (view(9, {"n2": "retiring"}), ["n1"], "room for 8 of 9"),
    "another has gone": (view(9, {"n2": "retired"}), ["n1"], "room for 8 of 9"),
    "drained by hand first": (view(17, states={"n1": DRAINED}), ["n1"], "room for 16 of 17"),
    "a workload names its pool": (view(0, pools={"pools": ["old"]}), ["n1"], "Without n1: .*old"),
    "every node": (view(0), HOSTS, "no compute node"),
    "the controller": (view(), ["ctl"], "more than a compute node"),
}


@pytest.mark.parametrize(("now", "hosts", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(now, hosts, message):
    with pytest.raises(InputError, match=message):
        retirement.begin(now, hosts, "sold", "ada")


@pytest.mark.parametrize("now", [view(8), view(24, motley_accept_shortfall="W")])
def test_more_may_retire_than_may_be_out_at_once(now):
    outcome = retirement.begin(now, ["n1", "n2"], "sold", "ada")
    assert [outcome.nodes[host]["hold"]["why"] for host in ("n1", "n2")] == ["retiring"] * 2


def test_a_second_run_keeps_the_first_word():
    outcome = retirement.begin(view(held={"n1": "retiring", "n2": "retired"}), HOSTS[:2], "x", "bo")
    assert not outcome.nodes
    assert outcome.result["hold"] == {"n1": {"why": "retiring", "reason": "sold"}}


def test_only_a_closed_and_empty_node_leaves():
    states = {"n1": DRAINED, "n2": {**DRAINED, "jobs": ["7"]}}
    outcome = retirement.finish(view(held=dict.fromkeys(HOSTS, "retiring"), states=states), HOSTS)
    assert list(outcome.nodes) == ["n1"]
    assert outcome.result["outcome"] == {
        "status": "waiting",
        "done": ["n1"],
        "remaining": HOSTS[1:],
    }


def test_the_inventory_may_still_name_a_retired_node():
    options = {
        "slurm_partitions": {"debug": {"nodes": "n[1-2]"}},
        "slurm_switches": {"leaf": {"nodes": "n[1-3]"}},
    }
    files = slurm_config.render(view(held={"n1": "retired"}).cluster, options).files
    assert "PartitionName=debug Nodes=n2" in files["slurm.conf"]
    assert not [name for name, text in files.items() if "n1" in text or "n[1" in text]


def test_a_node_comes_back_held():
    outcome = retirement.reinstate(view(held={"n1": "retired"}).cluster, ["n1", "n2"], "ada")
    assert list(outcome.nodes) == ["n1"]
    assert outcome.nodes["n1"]["hold"]["why"] in holds.DUE
