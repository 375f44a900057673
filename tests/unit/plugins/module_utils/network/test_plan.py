"""Plans against a described kernel. Nothing is run or written."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.network import ifupdown, live, plan
from ansible_collections.motley.cluster.plugins.module_utils.network.spec import parse_interfaces

BOND = {"bond0": {"ports": ["eth1"], "mtu": 9000}}


def link(name, **more):
    flags = ["UP", "LOWER_UP"]
    found = {"ifname": name, "link_type": "ether", "flags": flags, "mtu": 1500, "max_mtu": 9216}
    return {**found, "addr_info": [], "routes": [], **more}


@pytest.fixture(autouse=True)
def links(monkeypatch, tmp_path):
    found = {"eth1": link("eth1"), "br0": link("br0", linkinfo={"info_kind": "bridge"})}
    monkeypatch.setattr(storage, "STATE_DIR", tmp_path / "state")
    monkeypatch.setattr(ifupdown, "MAIN", tmp_path / "interfaces")
    monkeypatch.setattr(live, "links", lambda: found)
    return found


def planned(value, backend="networkd", owner="network"):
    return plan.plan(owner, parse_interfaces(value, "x"), backend)


def lines(commands):
    return [" ".join(argv) for argv in commands]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"eth9": {}}, "no interface eth9. This host has: eth1, br0"),
        ({"eth1": {"mtu": 9217}}, "at most 9216"),
        ({"br0": {"ports": "eth1"}}, "br0 exists, and is no bond"),
        ({"eth1": {"type": "infiniband"}}, "of type ether"),
    ],
)
def test_refusals(value, said):
    with pytest.raises(MotleyError, match=said):
        planned(value)


def test_an_interface_has_one_owner_and_one_back_end():
    plan.keep("rdma", parse_interfaces({"eth1": {}}, "x"), "networkd")
    with pytest.raises(MotleyError, match="The role rdma configures eth1 too"):
        planned(BOND)
    with pytest.raises(MotleyError, match="here are in networkd"):
        planned({"eth1": {}}, "netplan", "rdma")


def test_the_way_back_returns_what_a_new_port_had(links):
    links["eth1"]["addr_info"] = [{"local": "10.0.0.5", "prefixlen": 24, "scope": "global"}]
    links["eth1"]["routes"] = [{"to": "0.0.0.0/0", "gateway": "10.0.0.1"}]
    change = planned(BOND)
    assert lines(change.undo_stop) == ["ip link delete dev bond0", "ip link set dev eth1 nomaster"]
    assert lines(change.undo_start)[-4:] == [
        "ip link set dev eth1 mtu 1500",
        "ip link set dev eth1 up",
        "ip address add 10.0.0.5/24 dev eth1",
        "ip route add 0.0.0.0/0 via 10.0.0.1 dev eth1",
    ]


def test_what_is_no_longer_named_goes():
    plan.keep("network", parse_interfaces(BOND, "x"), "networkd")
    change = planned({})
    assert [entry.state for entry in change.files] == ["absent"] * 3
    assert "ip link delete dev bond0" in lines(change.stop)


def test_ifupdown_refuses_a_stanza_of_the_sites_wherever_it_is(tmp_path):
    ifupdown.MAIN.write_text("source more/*\n")
    storage.write(tmp_path / "more/site", "auto eth1\niface eth1 inet dhcp\n")
    with pytest.raises(MotleyError, match="more/site configures eth1 too"):
        planned(BOND, "ifupdown")


@pytest.mark.parametrize(("text", "added"), [("source interfaces.d/*\n", False), ("", True)])
def test_ifupdown_gets_a_source_line_only_where_it_lacks_one(text, added):
    ifupdown.MAIN.write_text(text)
    assert (str(ifupdown.MAIN) in [e.dest for e in planned(BOND, "ifupdown").files]) == added
