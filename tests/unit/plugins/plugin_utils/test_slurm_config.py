import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf
from ansible_collections.motley.cluster.plugins.plugin_utils.hostlist import expand
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_config import (
    account,
    render,
)
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_files import directories
from hypothesis import given
from hypothesis import strategies as st

from tests.support.surveys import cluster, survey

MIXED = {"c1": survey("c1"), "g1": survey("g1", 8), "g2": survey("g2", 8)}
POOLS = {"g1": {"motley_pool": "h100"}, "g2": {"motley_pool": "h100"}}


def lines(config, key):
    return {line[key]: line for line in conf.named(conf.parse(config.files["slurm.conf"]), key)}


def test_nodes_partitions_and_gres_come_from_the_hardware():
    found = cluster(MIXED, POOLS)
    config = render(found, {})
    nodes, partitions = lines(config, "nodename"), lines(config, "partitionname")
    assert set(nodes) == {"c1", "g[1-2]"}
    assert nodes["g[1-2]"]["gres"] == "gpu:h100:8"
    assert nodes["g[1-2]"]["features"] == found.class_of["g1"]
    assert {name: (p["nodes"], p.get("default")) for name, p in partitions.items()} == {
        "all": ("c1,g[1-2]", "YES"),
        "h100": ("g[1-2]", None),
    }
    assert config.settings["grestypes"] == "gpu"


def test_a_node_outside_the_run_comes_from_the_ledger():
    whole = cluster(MIXED, POOLS)
    stored = {host: {"record": whole.records[host]} for host in MIXED}
    assert render(cluster({"g2": MIXED["g2"]}, POOLS, stored), {}) == render(whole, {})


@given(st.lists(st.from_regex(r"[ab][0-9]{0,3}x?", fullmatch=True), min_size=1, unique=True))
def test_each_node_gets_its_own_address_in_any_inventory_order(names):
    surveys = {name: survey(name, address=f"{name}.lan") for name in names}
    config = render(cluster(surveys), {})
    ((listed, line),) = lines(config, "nodename").items()
    assert [f"{name}.lan" for name in expand(listed)] == line["nodeaddr"].split(",")
    assert sorted(expand(listed)) == sorted(names)
    assert render(cluster(dict(reversed(surveys.items()))), {}) == config


def test_the_sites_keys_are_passed_through():
    own = {"c1": {"slurm_node_name": "fat", "slurm_node_settings": {"feature": "ssd", "Weight": 5}}}
    found = cluster(MIXED, {**POOLS, **own})
    options = {
        "slurm_settings": {"DefMemPerNode": 10},
        "slurm_partition_settings": {"h100": {"MaxTime": "1:00:00"}},
        "slurm_extra_lines": ["Include /etc/slurm/more.conf"],
    }
    config = render(found, options)
    node = lines(config, "nodename")["fat"]
    assert (node["nodehostname"], node["weight"]) == ("c1", "5")
    assert node["features"] == f"{found.class_of['c1']},ssd"
    assert "PartitionName=h100 Nodes=g[1-2] MaxTime=1:00:00\n" in config.files["slurm.conf"]
    assert config.files["slurm.conf"].endswith("\nInclude /etc/slurm/more.conf\n")


def test_a_hand_made_clusters_identity_is_adopted_with_slurms_own_defaults():
    controller = survey("ctl", slurm={"files": {"slurm.conf": {}}})
    settings = {"clustername": "old", "statesavelocation": "/srv/state"}
    controller["slurm"]["cluster"].update(settings=settings, has_state=True)
    config = render(cluster({"ctl": controller, **MIXED}), {})
    assert config.settings["clustername"] == "old"
    state = {"dest": "/srv/state", "state": "directory", "owner": "root", "force": False}
    assert directories(config)["slurmctld"][0] == state


REFUSED = {
    "one name twice": ({"slurm_node_name": "g1"}, {}, "have the same Slurm name, g1"),
    "a pool with a space": ({"motley_pool": "a b"}, {}, "cannot name a Slurm partition"),
    "two addresses": ({"slurm_node_address": "a,b"}, {}, "Give one name or IP address"),
    "unknown partition": ({}, {"slurm_partition_settings": {"h10": {}}}, "Did you mean 'h100'"),
    "second default": ({}, {"slurm_partition_settings": {"h100": {"Default": 1}}}, "cannot set"),
    "no cluster name": ({}, {"slurm_settings": {"clustername": None}}, "ClusterName is empty"),
}


@pytest.mark.parametrize(("variables", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(variables, options, message):
    with pytest.raises(InputError, match=message):
        render(cluster(MIXED, {**POOLS, "c1": variables}), options)


def test_refuses_a_cluster_without_nodes():
    with pytest.raises(InputError, match="None of n1 has been reached yet"):
        render(cluster({}, absent=["n1"]), {})


@pytest.mark.parametrize(
    ("uid", "user", "due"), [(None, "slurm", 64030), (450, "slurm", 450), (450, "root", None)]
)
def test_the_account_takes_the_controllers_number(uid, user, due):
    found = cluster({**MIXED, "ctl": survey("ctl", slurm={"uid": uid})})
    assert account(found, render(found, {"slurm_settings": {"SlurmUser": user}})) == due


@pytest.mark.parametrize(
    ("address", "own", "expected"),
    [
        pytest.param("10.0.0.1", None, None, id="IPv4"),
        pytest.param("fd00::1", None, "EnableIPv6", id="IPv6"),
        pytest.param("fd00::1", "DisableIPv4", "DisableIPv4,EnableIPv6", id="with the site's"),
        pytest.param("fd00::1", "enableipv6", "enableipv6", id="once"),
    ],
)
def test_one_ipv6_address_turns_ipv6_on(address, own, expected):
    found = cluster({**MIXED, "c1": survey("c1", address=address)})
    config = render(found, {"slurm_settings": {"communicationparameters": own}})
    assert config.settings.get("communicationparameters") == expected
