"""Soft-RoCE over a cable between two of vm1's NICs. Each test starts where the last left off.

The gate wants two hosts, so vm1 is in the inventory twice, and each name ignores the other's port.
"""

import re

import pytest

from tests.lab.vm import CABLES, NAME
from tests.support.labs import output

TWIN = "twin"
NICS = dict(zip((NAME, TWIN), CABLES[2], strict=True))
DEVICES = {host: f"rxe_{nic}" for host, nic in NICS.items()}
OTHER = {NAME: TWIN, TWIN: NAME}
# Soft-RoCE knows no network namespaces here, so each end must accept the machine's own address.
END = """
set -e
cd /proc/sys/net/ipv4/conf/{nic}; echo 1 > accept_local; echo 1 > arp_ignore; echo 0 > rp_filter
ip address replace 10.80.0.{number}/24 dev {nic}; ip link set {nic} up
"""
# The latency test's port. Its server then waits in vain, and has to be ended.
CLOSED = """
add table inet closed
add chain inet closed input { type filter hook input priority 0; }
add rule inet closed input tcp dport 18515 reject with tcp reset
"""


@pytest.fixture(scope="module")
def role(lab, run_role):
    for number, nic in enumerate(NICS.values(), 1):
        lab.run(NAME, END.format(nic=nic, number=number))

    def run(*hosts, check=False, **variables):
        shared = {"rdma_soft_roce": list(NICS.values()), **variables}
        own = {host: {"rdma_ignored_ports": DEVICES[OTHER[host]], **shared} for host in hosts}
        return run_role("rdma", own, check=check)

    return run


def servers(lab):
    return lab.run(NAME, "pgrep -a ib_write", check=False).stdout


def frames_received(lab):
    return int(output(lab, NAME, f"cat /sys/class/net/{NICS[NAME]}/statistics/rx_packets"))


def test_check_mode_shows_the_device_and_makes_none(role, node):
    run = role(NAME, check=True)
    assert run.rc == 0
    assert f"+add Soft-RoCE on {NICS[NAME]}" in run.stdout
    assert not node(NAME).file(f"/sys/class/infiniband/{DEVICES[NAME]}").exists
    assert not node(NAME).package("perftest").is_installed


def test_soft_roce_carries_perftest_and_its_latency_is_warned_about(role, lab):
    before = frames_received(lab)
    run = role(NAME, TWIN, rdma_min_bandwidth="0.1Mb/s")
    assert run.rc == 0
    path = f"{NAME} {DEVICES[NAME]}/1 to {TWIN} {DEVICES[TWIN]}/1"
    assert re.search(rf"the latency from {path}: [\d.]+ µs, is above 10\.", run.text)
    assert re.search(rf"{path}: [\d.]+ Gb/s", run.text)
    assert frames_received(lab) > before + 1000
    assert servers(lab) == ""


def test_a_second_run_changes_nothing_and_measures_nothing(role):
    run = role(NAME)
    assert (run.rc, run.changed) == (0, [])
    assert "perftest could not run" not in run.text
    assert not [r for r in run.results() if r["task_action"] == "motley.cluster.rdma_probe"]


def test_the_unit_makes_the_device_as_it_would_at_boot(lab, node):
    lab.run(NAME, f"rdma link delete {DEVICES[TWIN]} && systemctl restart motley-soft-roce")
    assert node(NAME).service("motley-soft-roce").is_enabled
    assert f"{DEVICES[TWIN]}/1 state ACTIVE" in node(NAME).check_output("rdma link")


def test_a_test_that_cannot_run_and_a_low_bandwidth_fail_both_hosts(role, lab):
    lab.run(NAME, "nft -f -", input=CLOSED)
    try:
        run = role(NAME, TWIN, rdma_perftest=True, rdma_min_bandwidth=100)
    finally:
        lab.run(NAME, "nft delete table inet closed")
    assert set(run.stats["failures"]) == {NAME, TWIN}
    assert "ib_write_lat could not run" in run.errors
    assert "is below 100" in run.errors
    assert servers(lab) == ""


def test_a_port_that_is_down_fails_its_host_alone(role, lab):
    lab.run(NAME, f"ip link set {NICS[TWIN]} down")
    try:
        run = role(NAME, TWIN)
    finally:
        lab.run(NAME, f"ip link set {NICS[TWIN]} up")
    assert list(run.stats["failures"]) == [TWIN]
    assert f"RDMA is down on {DEVICES[TWIN]}/1" in run.errors
    # Its partner has not passed since the test before.
    assert f"{NAME}: perftest could not run: no other idle host" in run.text


def test_the_devices_go_when_they_are_no_longer_named(role, node):
    assert role(NAME, rdma_soft_roce=[]).rc == 0
    assert node(NAME).check_output("rdma link") == ""
    assert not node(NAME).file("/etc/systemd/system/motley-soft-roce.service").exists
