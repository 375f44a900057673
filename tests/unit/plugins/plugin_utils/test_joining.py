import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import holds, joining
from ansible_collections.motley.cluster.plugins.plugin_utils.cluster import Cluster
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import Layout

from tests.support.simulation import HARDWARE

GPU = {"pci_id": "10de:2330", "vendor": "nvidia", "kind": "gpu", "driver": None, "device": None}


def survey(host, gpus=0, threads=4, bios="1"):
    cards = [{**GPU, "address": f"0000:{n:02x}:00.0"} for n in range(gpus)]
    hardware = {**HARDWARE, "accelerators": cards, "firmware": {"bios": bios}}
    hardware["cpu"] = {**HARDWARE["cpu"], "threads": threads}
    return {"hardware": hardware, "hostname": host, "address": None, "slurm": {"running": []}}


def cluster(nodes, known=(), stored=None, accepted=(), **variables):
    """`nodes` has each host's GPUs, or its survey's arguments."""
    surveys = {
        host: survey(host, **(has if isinstance(has, dict) else {"gpus": has}))
        for host, has in {"ctl": 0, **nodes}.items()
    }
    surveys["ctl"]["slurm"]["cluster"] = {
        "nodes": [{"nodename": n} for n in known],
        "partitions": [],
    }
    given = {host: {"motley_pool": "p", **variables} for host in surveys}
    ledger = {"lock": {}, "nodes": stored or {}}
    return Cluster(Layout(["ctl"], list(nodes), [], "ctl"), given, surveys, ledger, accepted)


def whys(found):
    return {host: hold and hold["why"] for host, hold in joining.new_holds(found, "me").items()}


@pytest.mark.parametrize(
    ("nodes", "known", "expected"),
    [
        pytest.param({"a": 8, "b": 8}, ["a", "b"], {}, id="adopted"),
        pytest.param({"a": 8, "b": 8}, [], {"a": "joining", "b": "joining"}, id="fresh"),
        pytest.param({"a": 8, "b": 7}, [], {"a": "joining", "b": "differs"}, id="fresh, one short"),
        pytest.param({"a": 8, "b": 7}, ["a"], {"b": "differs"}, id="one short"),
        pytest.param({"a": 7, "b": 8}, ["a"], {"b": "differs"}, id="one more"),
        pytest.param(
            {"a": 8, "b": 7, "c": 7}, ["a"], {"b": "differs", "c": "differs"}, id="outnumbered"
        ),
        pytest.param({"a": 8, "b": 8, "c": 7, "d": 7}, "abc", {"d": "joining"}, id="a known kind"),
        pytest.param({"a": 0, "b": {"bios": "2"}}, ["a"], {"b": "joining"}, id="newer firmware"),
        pytest.param({"a": {"threads": 8}, "b": 0}, ["a"], {"b": "differs"}, id="SMT off"),
    ],
)
def test_who_is_held(nodes, known, expected):
    assert whys(cluster(nodes, known)) == expected


def test_a_rebuilt_controller_makes_no_node_new_but_one_that_comes_back_is():
    stored = {"b": {"release": {"name": "old"}}}
    assert whys(cluster({"b": 8}, [], stored)) == {}
    assert whys(cluster({"a": 8, "b": 8}, ["a"], stored)) == {"b": "joining"}


def test_a_node_that_was_only_ever_a_line_in_slurm_conf_is_new():
    found = cluster({"a": 8, "b": 8}, "ab")
    now = found.surveys["ctl"]["slurm"]["cluster"]
    now["written"] = now["nodes"]
    found.surveys["a"]["slurm"]["running"] = ["slurmd"]
    assert whys(found) == {"b": "joining"}


def test_an_odd_node_waits_until_it_is_accepted_or_gets_its_card():
    first = cluster({"a": 8, "b": 7}, ["a"])
    hold = joining.new_holds(first, "me")["b"]
    assert "7 x h100 (10de:2330) instead of 8 x h100" in hold["reason"]
    stored = {"b": {"hold": hold, "record": first.records["b"]}}
    assert whys(cluster({"a": 8, "b": 7}, "ab", stored)) == {}
    assert whys(cluster({"a": 8, "b": 7}, "ab", stored, accepted=["b"])) == {"b": "joining"}
    assert whys(cluster({"a": 8, "b": 8}, "ab", stored)) == {"b": "joining"}


def test_a_slurmd_that_already_runs_on_a_new_node_is_stopped():
    found = cluster({"a": 8, "b": 8}, ["a"], {"b": {"hold": holds.make("joining", "new", "me", 0)}})
    for host in "ab":
        found.surveys[host]["slurm"]["running"] = ["slurmd"]
    work = joining.for_site(found, ["ctl", "a", "b"], {"a": "", "b": "gpu:8"}, False)
    assert (work["strays"], work["gated"], work["entering"]) == (["b"], ["b"], True)


@pytest.mark.parametrize(("gres", "strays"), [("", []), ("gpu:a30:1", ["a"])])
def test_a_repaired_nodes_slurmd_is_stopped_only_if_its_gres_changes(gres, strays):
    found = cluster({"a": 8}, ["a"], {"a": {"hold": holds.make("changed", "new", "me", 0)}})
    found.surveys["a"]["slurm"]["running"] = ["slurmd"]
    assert joining.for_site(found, ["a"], {"a": gres}, False)["strays"] == strays


def test_with_no_new_node_there_is_nothing_to_do():
    assert not any(joining.for_site(cluster({"a": 8}, ["a"]), ["a"], {"a": ""}, False).values())


def test_new_nodes_may_be_let_in_untested_but_no_repaired_one():
    stored = {
        h: {"hold": holds.make(w, "", "me", 0)} for h, w in [("b", "joining"), ("c", "changed")]
    }
    nodes = {"a": 8, "b": 8, "c": 8}
    assert whys(cluster(nodes, "bc", stored, motley_hold_new_nodes="false")) == {"b": None}
    with pytest.raises(InputError, match="a: motley_hold_new_nodes is 'maybe'"):
        whys(cluster(nodes, motley_hold_new_nodes="maybe"))
