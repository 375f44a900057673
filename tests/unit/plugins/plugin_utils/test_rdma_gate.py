import pytest
from ansible_collections.motley.cluster.plugins.module_utils.rdma import perftest
from ansible_collections.motley.cluster.plugins.plugin_utils.rdma_gate import judge, pair, plan
from hypothesis import given
from hypothesis import strategies as st

from tests.support.rdma import read, section

LAYOUTS = [read({"a": {}}), read({"a": {}, "b": {}}), read({"c": {}}), read({"d": {}})]


def hosts(count, **variables):
    return {f"n{n}": section(LAYOUTS[0], **variables) for n in range(count)}


@given(st.lists(st.tuples(st.sampled_from(LAYOUTS), st.booleans()), min_size=2, max_size=9))
def test_every_host_that_is_due_is_paired_and_none_has_both_parts(fleet):
    own = {str(n): layout for n, (layout, _) in enumerate(fleet)}
    due = [str(n) for n, (_, is_due) in enumerate(fleet) if is_due]
    clients = pair(own, due)
    assert set(due) <= {*clients, *clients.values()}
    assert not set(clients) & set(clients.values())
    assert all(server in due or client in due for server, client in clients.items())


def test_every_rail_is_tested_against_its_namesake():
    made = plan({host: section(LAYOUTS[1], min_bandwidth={"b": 100}) for host in "xy"})
    assert [(t["path"], t["tool"], t["tcp_port"]) for t in made["call"]["x"]] == [
        ("x a/1 to y a/1", "ib_write_lat", 18515),
        ("x b/1 to y b/1", "ib_write_lat", 18516),
        ("x b/1 to y b/1", "ib_write_bw", 18517),
    ]


def test_hosts_that_passed_are_tested_again_only_on_request():
    for asked, calls in (("auto", 0), (True, 1)):
        fleet = {h: {**found, "untested": False} for h, found in hosts(2, perftest=asked).items()}
        assert len(plan(fleet)["call"]) == calls


def test_a_node_with_a_job_is_left_out_and_a_request_without_a_partner_fails():
    fleet = hosts(2, perftest=True)
    fleet["n1"]["busy"] = True
    made = plan(fleet)
    assert (made["serve"], made["call"]) == ({}, {})
    assert [(host, "has a job" in text) for host, text in made["warnings"]] == [("n1", True)]
    assert [(host, "could not run" in text) for host, text in made["faults"]] == [("n0", True)]


def test_roce_without_an_address_cannot_pass():
    made = plan({"n": section(read({"a": {"link_layer": "Ethernet"}}))})
    assert "Give its interface an address" in made["faults"][0][1]


@pytest.mark.parametrize(
    ("client", "server", "passes", "fault", "warning"),
    [
        ({"measured": [{"value": 10}, {"value": 100}]}, {}, True, "", ""),
        ({"measured": [{"value": 10.1}, {"value": 100}]}, {}, True, "", "10.1 µs, is above 10"),
        ({"measured": [{"value": 1}, {"value": 99}]}, {}, False, "99 Gb/s, is below 100", ""),
        ({"measured": [{"error": "refused"}] * 2}, {"msg": "no tool"}, False, "no tool", ""),
        ({}, {"serving": True}, False, "no answer", ""),
        ({"busy": True}, {}, False, "", "has a job"),
    ],
)
def test_verdicts(client, server, passes, fault, warning):
    verdict = judge(plan(hosts(2, min_bandwidth=100))["call"], {"n0": client, "n1": server})
    assert verdict["passed"] == ["n0", "n1"] * passes
    for kind, text in (("faults", fault), ("warnings", warning)):
        assert text in verdict[kind][0][1] if text else not verdict[kind]


@pytest.mark.parametrize(
    ("row", "expected"),
    [(" 2 1000 1.01 9.50 1.25 1.30 0.1 2 3", 1.25), (" 2 1000 inf inf inf -nan", None), ("", None)],
)
def test_the_latency_is_the_median(row, expected):
    heading = " #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec]\n"
    assert perftest.figure(perftest.LATENCY, f"{heading}{row}\n-----\n") == expected
