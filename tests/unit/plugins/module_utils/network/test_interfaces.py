from contextlib import suppress

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.network.role import ROLE
from ansible_collections.motley.cluster.plugins.module_utils.network.spec import parse_interfaces
from hypothesis import given
from hypothesis import strategies as st

BOND = {"ports": "eth1, eth2", "mtu": "9000", "mode": "LACP"}


def test_ports_and_vlans_follow_their_bond():
    found = parse_interfaces({"bond0.40": None, "bond0": BOND}, "x")
    assert [(e["name"], e["type"], e["master"], e["mtu"]) for e in found] == [
        ("eth1", "ethernet", "bond0", 9000),
        ("eth2", "ethernet", "bond0", 9000),
        ("bond0", "bond", None, 9000),
        ("bond0.40", "vlan", None, 9000),
    ]
    assert (found[2]["mode"], found[3]["parent"], found[3]["id"]) == ("802.3ad", "bond0", 40)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"eth 1": {}}, "interface's name"),
        ({"lo": {}}, "interface's name"),
        ({"eth1": {"mut": 9000}}, "mtu"),
        ({"eth1": {"mtu": 70000}}, "1280 to 65535"),
        ({"eth1": {"addresses": "10.0.0.1"}}, "prefix length"),
        ({"eth1": {"addresses": "10.0.0.1/24", "gateway": "10.1.0.1"}}, "in no subnet"),
        ({"eth1": {"addresses": "10.0.0.1/24", "peers": "fd00::1"}}, "no IPv6 address"),
        ({"a": {"addresses": "10.0.0.1/24"}, "b": {"addresses": "10.0.0.1/8"}}, "to a and b"),
        ({"bond0": {"ports": []}}, "without ports"),
        ({"bond0": {"ports": ["eth1", "eth1"]}}, "twice"),
        ({"bond0": BOND, "eth1": {}}, "twice"),
        ({"bond0": {**BOND, "mode": "active-backup", "lacp_rate": "fast"}}, "Remove lacp_rate"),
        ({"eth1.40": {}}, "List that too"),
        ({"eth1": {}, "eth1.4095": {}}, "1 to 4094"),
        ({"eth1": {}, "eth1.40": {"id": 41}}, "Name it eth1.41"),
        ({"eth1": {}, "eth1.40": {"mtu": 9000}}, "more than that of eth1"),
        ({"eth1": {}, "eth1.40": {}, "v": {"parent": "eth1", "id": 40}}, "second VLAN"),
    ],
)
def test_refusals(value, said):
    with pytest.raises(InputError, match=said):
        parse_interfaces(value, "x")


KEYS = "type mtu addresses dhcp gateway routes dns peers ports mode parent id to via"
WORDS = st.sampled_from(["eth1", "eth1.4", "10.0.0.1/24", "10.0.0.2", "vlan", "a\nb", "$(x)", 9000])
VALUES = st.recursive(
    WORDS | st.none() | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=5,
)


@given(st.dictionaries(WORDS, VALUES, max_size=2))
def test_anything_is_read_or_refused_and_no_stray_text_gets_through(value):
    with suppress(InputError):
        assert not {"\\", "$"} & set(repr(parse_interfaces(value, "x")))


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"addresses": "10.0.0.1/24"}, "to both n1 and n2"),
        ({"addresses": "10.0.0.2/24", "mtu": 1500}, "n1 is to have MTU 9000 and n2 1500"),
    ],
)
def test_hosts_that_disagree_are_refused(second, said):
    wishes = {"n1": {"addresses": "10.0.0.1/24", "mtu": 9000}, "n2": second}
    surveys = {
        host: {"network": {"wanted": ROLE.parse({"interfaces": {"eth1": each}}, host, {})}}
        for host, each in wishes.items()
    }
    with pytest.raises(InputError, match=said):
        ROLE.compare(surveys, {})
