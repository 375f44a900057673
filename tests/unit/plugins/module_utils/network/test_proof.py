import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.network import live, proof
from ansible_collections.motley.cluster.plugins.module_utils.network.spec import parse_interfaces
from hypothesis import given
from hypothesis import strategies as st

BOND = {"name": "bond0", "ports": ["a", "b"]}
GOOD = {"mii_status": "UP", "ad_aggregator_id": 1, "ad_actor_oper_port_state": 63}


@given(st.integers(64, 8999))
def test_the_largest_size_is_exact(limit):
    assert proof.largest(lambda size: size <= limit, 64, 9000) == limit


@pytest.mark.parametrize(
    ("partner", "second", "counts"),
    [
        ("02:00:00:00:00:01", {}, [0, 0]),
        ("00:00:00:00:00:00", {}, [1, 0]),
        ("02:00:00:00:00:01", {"mii_status": "DOWN"}, [0, 1]),
        ("02:00:00:00:00:01", {"ad_aggregator_id": 2}, [1, 0]),
        ("02:00:00:00:00:01", {"ad_actor_oper_port_state": 15}, [1, 0]),
    ],
)
def test_a_bonds_faults_and_warnings(partner, second, counts):
    links = {
        "bond0": {
            "linkinfo": {"info_data": {"ad_info": {"aggregator": 1, "partner_mac": partner}}}
        },
        "a": {"linkinfo": {"info_slave_data": GOOD}},
        "b": {"linkinfo": {"info_slave_data": {**GOOD, **second}}},
    }
    assert list(map(len, proof.lacp_verdict(BOND, links))) == counts


@pytest.fixture
def prove(monkeypatch):
    def run(limit, sure, address="10.0.0.2"):
        own = {"local": "10.0.0.1", "prefixlen": 24, "scope": "global"}
        monkeypatch.setattr(live, "links", lambda: {"eth1": {"addr_info": [own]}})
        monkeypatch.setattr(proof, "_FIRST_ANSWER_S", 0)
        monkeypatch.setattr(proof, "echoes", lambda device, peer, size: size <= limit)
        interfaces = parse_interfaces({"eth1": {"mtu": 9000, "addresses": "10.0.0.1/24"}}, "x")
        peer = {"host": "n2", "address": address, "sure": sure}
        return proof.prove("n1", interfaces, {"eth1": [peer]})

    return run


@pytest.mark.parametrize("sure", [True, False])
def test_a_path_four_bytes_short_fails(prove, sure):
    with pytest.raises(MotleyError, match=r"from n1 to n2 .* had 8996 bytes"):
        prove(8996, sure)


def test_silence_fails_only_for_a_peer_that_must_answer(prove):
    with pytest.raises(MotleyError, match="however small"):
        prove(0, True)
    found = prove(0, False)
    assert found["proven"] == {"eth1": []}
    assert "is not proven" in found["warnings"][0]


def test_a_host_is_not_its_own_peer(prove):
    assert prove(9000, True)["proven"] == {"eth1": ["n2 (10.0.0.2)"]}
    assert prove(9000, True, "10.0.0.1")["proven"] == {"eth1": []}
