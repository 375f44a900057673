import itertools
import re

import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils.kubernetes import operator, plugins
from ansible_collections.motley.cluster.plugins.plugin_utils.planner import worst
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from tests.support.device_plugins import hardware, section
from tests.unit.plugins.plugin_utils import fleets
from tests.unit.plugins.plugin_utils.fleets import A100, H100, gpus, hosts, node

EVERY = {"new": True, "but": []}


def policy(parallel=1, most="25%", nodes=EVERY, gpu_nodes=()):
    return {
        "source": "ClusterPolicy p",
        "field": "upgradePolicy",
        "parallel": parallel,
        "max_unavailable": most,
        "nodes": nodes,
        "gpu_nodes": gpu_nodes,
    }


def objection(workloads, *policies, fleet=None, down=(), skipped=(), **budget):
    fleet = fleet or fleets.mixed()
    found = {"operator": {"upgrades": policies, "skipped": skipped}, "plugins": []}
    names = {host: f"k-{host}" for host in fleet}
    budget = {"max_unavailable": "100%", **budget}
    return operator.objection(found, fleet, workloads, names, down, budget)


def large(replicas):
    return {"L64": gpus(1, replicas, memory="64GB")}


def only(*names):
    return {"new": False, "but": [f"k-{name}" for name in names]}


CASES = {
    "one is within the budget": (large(8), [policy()], {}, None),
    "one is too many": (large(10), [policy()], {}, "h1, L64 has room for 8 of 10 replicas"),
    "two may be of one class": (large(8), [policy(2, 2)], {}, "maxParallelUpgrades to 1, or"),
    "maxUnavailable holds it back": (large(8), [policy(0)], {}, None),
    "a percentage is rounded up": (large(8), [policy(0, "26%")], {}, "2 nodes at once"),
    "and counts nodes of others": (large(8), [policy(0, gpu_nodes=["x"])], {}, "2 nodes at once"),
    "no upgrades": (large(16), [], {}, None),
    "only the other class": (large(16), [policy(0, 9, only("a1", "a2"))], {}, None),
    "skipped nodes": (large(16), [policy()], {"skipped": ["k-h1", "k-h2"]}, None),
    "it waits for a node that is out": (large(8), [policy()], {"down": ["h1"]}, None),
    "or it does not": (large(8), [policy(1, 2)], {"down": ["h1"]}, "takes h2"),
    "policies add up": (
        large(8),
        [policy(nodes=only("h1")), policy(nodes=only("h2"))],
        {},
        "takes h1, h2,",
    ),
    "together": (
        {**large(6), "G8": gpus(8, 1)},
        [policy()],
        {},
        "each fit alone, but not together",
    ),
    "waived": (large(10), [policy()], {"accept_shortfall": ["L64"]}, None),
    "short elsewhere": ({"P": {"cpus": 128, "replicas": 3, "pools": "cpu"}}, [policy()], {}, None),
    "the site's limit": ({}, [policy(2, 2)], {"max_unavailable": 1}, "exceeds max_unavailable"),
}


@pytest.mark.parametrize(("workloads", "policies", "more", "said"), CASES.values(), ids=CASES)
def test_objections(workloads, policies, more, said):
    found = objection(workloads, *policies, **more)
    assert re.search(said, found) if said else found is None


def test_a_domains_limit_counts():
    fleet = hosts("a", 4, node("a", [A100], entry={"domains": {"rack": "r1"}}))
    assert "2 in rack r1" in objection({}, policy(2, 2), fleet=fleet, domain_limits={"rack": 1})


def test_many_classes_are_settled_without_trying_every_choice():
    fleet = {}
    for number in range(20):
        fleet.update(hosts(f"p{number}-", 25, node(f"p{number}", [H100] * 8)))
    workloads = {"a": gpus(1, 2000), "b": gpus(8, 240)}  # 490 of the 500 nodes.
    assert objection(workloads, policy(10), fleet=fleet) is None
    assert "maxParallelUpgrades to 10, or" in objection(workloads, policy(30), fleet=fleet)


def test_a_search_that_gives_up_objects(monkeypatch):
    workloads = {**large(4), "E30": gpus(1, 4)}
    assert objection(workloads, policy(1)) is None
    monkeypatch.setattr(worst, "_MOST_PACKINGS", 0)
    assert "could not be shown that E30, L64 fit" in objection(workloads, policy(1))


@seed(1)
@settings(max_examples=60, deadline=None)
@given(fleets.small_cases(), st.integers(1, 3))
def test_it_objects_exactly_when_some_choice_of_nodes_does_harm(case, number):
    fleet, workloads = case
    assume(fleets.brute_fits(fleet, workloads))
    theirs = [host for host, entry in fleet.items() if entry["hardware"]["accelerators"]]
    choices = itertools.combinations(theirs, min(number, len(theirs)))
    safe = all(fleets.brute_fits(fleet, workloads, down) for down in choices)
    assert (objection(workloads, policy(number, "100%"), fleet=fleet) is None) == safe


def daemon(vendor, words="", tolerations=()):
    plugin = {"vendor": vendor, "words": words, "nodes": only("a"), "runtime_class": None}
    return {"operator": None, "plugins": [{**plugin, "tolerations": tolerations}]}


def test_a_vendor_outside_the_table_is_known_by_its_name():
    assert operator.owns(daemon(None, "habanalabs-device-plugin"), "k-a") == {"plugin:habana"}
    assert operator.owns(daemon(None, "acme-plugin"), "k-a", ["acme"]) == {"plugin:acme"}
    assert not operator.owns(daemon(None, "nvcr.io/nvidia/rdma-shared-dev-plugin"), "k-a")
    assert not operator.owns(daemon("amd"), "k-b")
    assert not operator.owns(None, "k-a")


def test_a_recorded_plugin_gives_way_to_one_that_came_later():
    recorded = section(hardware(A100))
    assert plugins.labels(operator.in_effect(recorded, {"plugin:amd"})) == plugins.labels(recorded)
    assert plugins.labels(operator.in_effect(recorded, {"plugin:nvidia"})) == {}


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "amd.com/gpu", "operator": "Exists", "effect": "NoSchedule"}, True),
        ({"key": "amd.com/gpu", "value": "present"}, True),
        ({"key": "amd.com/gpu", "value": "true"}, False),
        ({"key": "CriticalAddonsOnly", "operator": "Exists"}, False),
    ],
)
def test_no_taint_shuts_out_anothers_plugin(rule, kept):
    taints = [{"key": "amd.com/gpu", "value": "present", "effect": "NoSchedule"}]
    assert operator.bearable(daemon("amd", tolerations=[rule]), "k-a", taints) == taints * kept
