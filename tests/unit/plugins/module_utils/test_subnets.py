import ipaddress
from contextlib import suppress

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import subnets
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from hypothesis import given
from hypothesis import strategies as st

PORT = st.integers(1, 65535)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("10.0.0.0/24, FD00:0::/64\r\n", ["10.0.0.0/24", "fd00::/64"]),
        (["10.0.0.0/255.255.255.0", "10.0.0.7"], ["10.0.0.0/24"]),
        (None, []),
    ],
)
def test_subnets(value, wanted):
    assert subnets.parse_subnets(value, "x") == wanted


@pytest.mark.parametrize(
    "value",
    [10, "10.0.0/24", "10.0.0.0/33", "10.0.0.5/24", "fe80::1%eth0", "ctl", "10.0.0.1\n10.0.0.2"],
)
def test_bad_subnets(value):
    with pytest.raises(InputError, match=r"^x "):
        subnets.parse_subnets(value, "x")


@pytest.mark.parametrize("value", ["10.0.0.5", "10.0.0.0/24", "10.0.0.255/24", "224.0.0.1/24"])
def test_addresses_that_no_interface_can_have(value):
    with pytest.raises(InputError, match="prefix length"):
        subnets.parse_prefixed(value, "x")


@pytest.mark.parametrize("value", [0, 65536, "9-8", "ssh", True, 22.5, "22;", "1:2"])
def test_bad_ports(value):
    with pytest.raises(InputError, match=r"^x "):
        subnets.parse_ports(value, "x")


@given(st.lists(st.tuples(PORT, PORT).map(sorted)), PORT)
def test_ports_keep_their_meaning_and_never_overlap(spans, port):
    found = subnets.parse_ports([f"{low}-{high}" for low, high in spans], "x")
    ends = [[int(n) for n in text.split("-")] for text in found]
    assert sum(e[0] <= port <= e[-1] for e in ends) == any(a <= port <= b for a, b in spans)


@given(st.text() | st.text("0123456789af:./, \n"))
def test_any_text_is_subnets_or_refused(text):
    with suppress(InputError):
        for found in subnets.parse_subnets(text, "x"):
            assert str(ipaddress.ip_network(found)) == found
