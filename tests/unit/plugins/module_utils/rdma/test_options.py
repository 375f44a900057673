import contextlib

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.rdma.options import NAMES, parse
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("rate", "200", {"all": 200}),
        ("rate", "2.5 Gb/sec", {"all": 2.5}),
        ("rate", {"mlx5_0:1": "400G", "Ethernet": "100gbps"}, {"mlx5_0/1": 400, "ethernet": 100}),
        ("max_latency", "2500ns", 2.5),
        ("max_latency", "10 µs", 10),
        ("soft_roce", "eth1", ["eth1"]),
        ("perftest", "no", False),
        ("perftest", "Auto", None),
    ],
)
def test_ordinary_spellings(name, value, expected):
    assert parse({name: value})[name] == expected


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("rate", "25GB/s", "bytes"),
        ("rate", "HDR", "200Gb/s"),
        ("min_bandwidth", 0, "above 0"),
        ("max_latency", "10\n", "10us"),
        ("soft_roce", ["eth1\nExecStart=x"], "interface"),
        ("ignored_ports", ["mlx5_0 mlx5_1"], "Name a device"),
        ("enabled", "maybe", "auto, true or false"),
    ],
)
def test_refusals(name, value, said):
    with pytest.raises(InputError, match=f"(?s)rdma_{name}.*{said}"):
        parse({name: value})


def test_only_a_setting_that_needs_the_role_asks_for_it():
    assert not parse({"ignored_ports": ["mlx5_1"], "perftest": False, "max_latency": 5})["asked"]
    assert parse({"rate": 200})["asked"]
    assert parse({"enabled": "false", "rate": 200}) is None


@given(st.sampled_from(NAMES), st.text() | st.floats() | st.dictionaries(st.text(), st.text()))
def test_anything_is_read_or_refused(name, value):
    with contextlib.suppress(InputError):
        assert "\\n" not in repr(parse({name: value}))
