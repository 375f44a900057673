"""Soft-RoCE between the two machines, in order: each test starts where the one before left it."""

import re

import pytest

from tests.lab.vm import NAME, PEER, SPARE_NICS
from tests.support.playbooks import run_playbook

BOTH = (NAME, PEER)
NIC = SPARE_NICS[4]
DEVICE = f"rxe_{NIC}"
NETWORK = "/etc/systemd/network/lab-rdma.network"


@pytest.fixture(scope="module")
def role(lab):
    for number, name in enumerate(BOTH, 1):
        text = f"[Match]\nName={NIC}\n[Network]\nAddress=10.80.0.{number}/24\n"
        lab.run(name, f"cat >{NETWORK}; networkctl reload", input=text)

    def run(check=False, **variables):
        play = {"hosts": ",".join(BOTH), "gather_facts": False, "roles": ["motley.cluster.rdma"]}
        variables = {"rdma_soft_roce": NIC, **variables}
        return run_playbook(lab, [play], extravars=variables, check=check, diff=True)

    return run


def servers(lab):
    return [lab.run(name, "pgrep -a ib_write", check=False).stdout for name in BOTH]


def test_check_mode_shows_the_device_and_makes_none(role, node):
    run = role(check=True)
    assert run.rc == 0
    assert f"+add Soft-RoCE on {NIC}" in run.stdout
    assert not node(NAME).file(f"/sys/class/infiniband/{DEVICE}").exists


def test_soft_roce_carries_perftest_and_its_latency_is_warned_about(role, lab, node):
    run = role(rdma_min_bandwidth="0.1Mb/s")
    assert run.rc == 0
    path = f"{NAME} {DEVICE}/1 to {PEER} {DEVICE}/1"
    assert re.search(rf"the latency from {path}: [\d.]+ µs, is above 10\.", run.text)
    assert re.search(rf"{path}: [\d.]+ Gb/s", run.text)
    sent = node(NAME).file(f"/sys/class/infiniband/{DEVICE}/ports/1/hw_counters/sent_pkts")
    assert int(sent.content_string) > 1000
    assert servers(lab) == ["", ""]


def test_a_second_run_changes_nothing_and_measures_nothing(role):
    run = role()
    assert (run.rc, run.changed) == (0, [])
    assert "µs" not in run.text


def test_the_unit_makes_the_device_as_it_would_at_boot(lab, node):
    lab.run(PEER, f"rdma link delete {DEVICE} && systemctl restart motley-soft-roce")
    assert node(PEER).service("motley-soft-roce").is_enabled
    assert f"{DEVICE}/1 state ACTIVE" in node(PEER).check_output("rdma link")


def test_a_test_that_cannot_run_fails_and_leaves_no_server(role, lab):
    lab.run(NAME, "chmod -x /usr/bin/ib_write_lat")
    try:
        run = role(rdma_perftest=True, rdma_min_bandwidth=100)
    finally:
        lab.run(NAME, "chmod +x /usr/bin/ib_write_lat")
    assert sorted(run.stats["failures"]) == list(BOTH)
    assert "ib_write_lat could not run" in run.errors
    assert "is below 100" in run.errors
    assert servers(lab) == ["", ""]


def test_a_port_that_is_down_fails_its_host_alone(role, lab):
    lab.run(PEER, f"ip link set {NIC} down")
    try:
        run = role()
    finally:
        lab.run(PEER, f"ip link set {NIC} up")
    assert list(run.stats["failures"]) == [PEER]
    assert f"RDMA is down on {DEVICE}/1" in run.errors
    # Its partner has not passed since the test before.
    assert f"{NAME}: perftest could not run: no other idle host" in run.text


def test_the_device_goes_when_it_is_no_longer_named(role, node):
    assert role(rdma_soft_roce=[]).rc == 0
    for name in BOTH:
        assert node(name).check_output("rdma link") == ""
        assert not node(name).file("/etc/systemd/system/motley-soft-roce.service").exists
