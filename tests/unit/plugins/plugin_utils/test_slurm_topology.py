import re
from itertools import chain

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf, fabric
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_config
from ansible_collections.motley.cluster.plugins.plugin_utils.hostlist import expand
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_topology import render
from hypothesis import given
from hypothesis import strategies as st

from tests.support.surveys import cluster, survey

NODES = {name: survey(name) for name in ("n1", "n2", "n3", "n4")}
TREE = {"top": {"switches": "s[1-2]"}, "s1": {"nodes": "n[1-2]"}, "s2": {"nodes": ["n3", "n4"]}}
LINES = [
    "SwitchName=s1 Nodes=n[1-2]",
    "SwitchName=s2 Nodes=n[3-4]",
    "SwitchName=top Switches=s1,s2",
]


def declared(switches, own=None, **options):
    variables = {host: {"slurm_switch": name} for host, name in (own or {}).items()}
    return render(cluster(NODES, variables), {"slurm_switches": switches, **options})


def scanned(found, scan, last=()):
    found.surveys["ctl"]["slurm"]["cluster"]["topology"] = "\n".join([conf.MARK, *last])
    return render(found, {"slurm_ibnetdiscover_host": "n1", "fabric": scan})


def leaves(topology):
    lines = conf.parse("\n".join(topology.lines))
    return {line["switchname"]: expand(line["nodes"]) for line in lines if "nodes" in line}


def test_the_file_and_the_plugin_come_only_with_switches():
    plain = slurm_config.render(cluster(NODES), {})
    assert "topology.conf" not in plain.files
    assert "topologyplugin" not in plain.settings
    config = slurm_config.render(cluster(NODES), {"slurm_switches": TREE})
    assert config.files["topology.conf"].splitlines()[2:] == LINES
    assert config.settings["topologyplugin"] == "topology/tree"


def test_hosts_may_name_their_own_switch():
    own = {"n1": "s1", "n2": "s1", "n3": "s2", "n4": "s2"}
    assert declared({"top": TREE["top"]}, own) == declared(TREE) == (LINES, [])
    assert declared(None, own) == (
        [*LINES[:2], "SwitchName=motley-root Switches=s1,s2"],
        [],
    )


def test_islands_are_joined_aloud_unless_they_are_meant():
    islands = {name: TREE[name] for name in ("s1", "s2")}
    joined = declared(islands)
    assert joined.lines[-1] == "SwitchName=motley-root Switches=s1,s2"
    assert "no switch over all of s1, s2" in joined.warnings[0]
    assert declared(islands, slurm_separate_islands="yes") == (LINES[:2], [])
    assert declared({**TREE, "top2": TREE["top"]}).warnings == []


def test_a_node_on_no_switch_can_still_share_a_job():
    found = declared({"s1": TREE["s1"]}, slurm_extra_lines=["NodeName=cloud1 State=FUTURE"])
    assert leaves(found)["motley-unplaced"] == ["cloud1", "n3", "n4"]
    assert found.lines[-1] == "SwitchName=motley-root Switches=motley-unplaced,s1"
    assert found.warnings[0].startswith("cloud1,n[3-4]: on no switch")


def test_a_switch_over_nodes_and_switches_is_split():
    found = declared({"s1": TREE["s1"], "s2": {**TREE["s2"], "switches": "s1"}})
    assert found.lines[0] == "SwitchName=motley-s2 Nodes=n[3-4]"
    assert found.lines[-1] == "SwitchName=s2 Switches=motley-s2,s1"


def test_a_node_never_reached_is_left_out_and_one_outside_the_run_stays():
    stored = {host: {"record": cluster(NODES).records[host]} for host in ("n1", "n2")}
    found = cluster({}, {"n2": {"slurm_node_name": "fat"}}, stored, ["n3", "n4"])
    assert render(found, {"slurm_switches": TREE}).lines == [
        "SwitchName=s1 Nodes=fat,n1",
        "SwitchName=top Switches=s1",
    ]


@pytest.mark.parametrize(
    ("switches", "more", "message"),
    [
        ({"s": {"nodes": "n[1-5]"}}, {}, "'n5', which is not in the group slurm_compute"),
        ({"s": {"nodes": "n[1"}}, {}, r"slurm_switches.s.nodes: 'n\[1'"),
        ({"s": {"node": "n1"}}, {}, "Did you mean 'nodes'"),
        ({"s": {"switches": "t"}}, {}, "'t', which is neither"),
        ({"s": {"switches": "s"}}, {}, "cycle s > s"),
        ({**TREE, "s1": {"switches": "top"}}, {}, "cycle (top > s1 > top|s1 > top > s1)"),
        ({"a b": {}}, {}, "cannot name a switch"),
        ({"a\nb": {}}, {}, "cannot name a switch"),
        ({"motley-root": {}}, {}, "cannot name a switch"),
        (["s1"], {}, "Write a mapping"),
        (
            {f"s{i}": {"switches": f"s{i + 1}"} for i in range(20)} | {"s20": TREE["s1"]},
            {},
            "levels",
        ),
        (TREE, {"own": {"n1": "s11"}}, "n1: slurm_switch is 's11'.*Did you mean 's1'"),
        (TREE, {"slurm_ibnetdiscover_host": "n1"}, "Keep one"),
        (TREE, {"slurm_settings": {"topologyplugin": "topology/block"}}, "need topology/tree"),
    ],
)
def test_refusals(switches, more, message):
    with pytest.raises(InputError, match=message):
        declared(switches, **more)


@pytest.fixture(scope="module")
def ndr(shared):
    text = (shared / "captures/tools/infiniband/ibnetdiscover-ndr.txt").read_text()
    scan = fabric.parse(text, "capture")
    assert fabric.parse(text.replace("\n", "\r\n"), "capture") == scan
    hosts = set(re.findall(r'^Ca.*"(\S+-dgx-\S+) ', text, re.M))
    return cluster({host: survey(host) for host in hosts}), scan


def test_the_rails_of_a_real_fabric_fold_into_its_units(ndr):
    found, scan = ndr
    topology = scanned(found, scan)
    assert (len(scan["switches"]), topology.warnings) == (40, [])
    assert sorted(chain(*leaves(topology).values())) == sorted(found.compute)
    # Names are ROW-p1-dgx-RACK-cNN, and a unit's eight rails serve one rack.
    racks = [{node.rpartition("-")[0] for node in nodes} for nodes in leaves(topology).values()]
    assert sum(map(len, racks)) == len(set().union(*racks))
    assert len(racks) > 1
    assert topology.lines[len(racks) :] == [
        f"SwitchName=motley-level1-1 Switches={','.join(leaves(topology))}"
    ]


def test_nodes_that_are_down_at_a_scan_move_nothing(ndr):
    found, scan = ndr
    first = scanned(found, scan)
    for down in ([], *([host] for host in sorted(found.compute)[::15]), *leaves(first).values()):
        hosts = {name: links for name, links in scan["hosts"].items() if name not in down}
        assert scanned(found, {**scan, "hosts": hosts}, first.lines) == first
    failed = scanned(found, {"error": "n1 is down."}, first.lines)
    assert failed.lines == first.lines
    assert "keeps its switches. n1 is down." in failed.warnings[0]


def test_the_port_listing_is_read_too(shared):
    text = (shared / "captures/tools/infiniband/ibnetdiscover-ports.txt").read_text()
    found = cluster({host: survey(host) for host in ("o0001", "o0002", "p0001")})
    topology = scanned(found, fabric.parse(text, "capture"))
    assert leaves(topology) == {"ib-i1l1s01": ["o0001", "o0002"], "ib-i4l1s01": ["p0001"]}


def mesh(hosts, name="Quantum Mellanox Technologies"):
    guids = {guid for links in hosts.values() for guid in links}
    switches = {guid: {"description": name, "links": ["f"]} for guid in guids}
    return {"hosts": hosts, "switches": {**switches, "f": {"description": "", "links": [*guids]}}}


def test_unnamed_switches_a_stray_cable_and_a_node_that_moved():
    found = cluster(NODES)
    hosts = {"n1": ["a", "b"], "n2": ["a", "b", "c"], "n3": ["c", "d"], "n4": ["c", "d"]}
    first = scanned(found, mesh(hosts))
    assert leaves(first) == {"ib-a-sw": ["n1", "n2"], "ib-c-sw": ["n3", "n4"]}
    moved = scanned(found, mesh({**hosts, "n2": ["c", "d"]}), first.lines)
    assert leaves(moved) == {"ib-a-sw": ["n1"], "ib-c-sw": ["n2", "n3", "n4"]}


def test_a_first_scan_that_fails_or_names_no_node_says_so():
    assert scanned(cluster(NODES), {"error": "No."}).lines == []
    found = scanned(cluster(NODES), mesh({"mt4129": ["a"]}))
    assert found.lines == ["SwitchName=motley-unplaced Nodes=n[1-4]"]
    assert "rdma-ndd" in found.warnings[0]
    with pytest.raises(InputError, match="lists no switch"):
        fabric.parse("ibwarn: can't open UMAD port", "x")


@given(
    st.dictionaries(
        st.sampled_from(list(NODES)), st.lists(st.sampled_from("abcd"), min_size=1, unique=True)
    ),
    st.text(),
)
def test_any_cabling_gives_one_tree_with_each_node_once(hosts, name):
    topology = scanned(cluster(NODES), mesh(hosts, name))
    lines = conf.parse("\n".join(topology.lines))
    assert sorted(chain(*leaves(topology).values())) == list(NODES)
    names = {line["switchname"] for line in lines}
    children = [child for line in lines for child in expand(line.get("switches", ""))]
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in names)
    assert len(children) == len(names.intersection(children)) == len(names) - 1
