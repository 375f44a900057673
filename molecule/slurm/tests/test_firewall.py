"""The firewall, seen from inside and outside the management subnet."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible_collections.motley.cluster.plugins.module_utils.command import wait_until

from tests.lab.machines import MACHINES
from tests.support.labs import output, running_lab
from tests.support.playbooks import run_playbook
from tests.support.ports import knock, listening

CTL, CPU1, DB, OUTSIDE = (MACHINES[name].address for name in ("ctl", "cpu1", "db", "outside"))
SIX = {"ctl": "fd77:0:0:1::10", "cpu1": "fd77:0:0:1::21", "outside": "fd77:0:0:2::200"}
ROLE = [
    {
        "hosts": "all",
        "gather_facts": False,
        "become": True,
        "tasks": [{"ansible.builtin.import_role": {"name": "motley.cluster.firewall"}}],
    }
]
SCENARIO = yaml.safe_load((Path(__file__).parents[1] / "group_vars/firewall.yml").read_text())
CUT = {"firewall_rules": [{"ports": 22, "action": "drop"}], "firewall_undo_after": "15s"}
# firewalld's packages bring systemd's, whose systemctl would replace the lab's, which
# knows no Type=dbus.
START_FIREWALLD = """set -e
cp /usr/bin/systemctl /tmp/systemctl
apt-get install -y --no-install-recommends firewalld dbus netbase
cp /tmp/systemctl /usr/bin/systemctl
sed s/^Type=dbus/Type=simple/ /lib/systemd/system/firewalld.service \
  >/etc/systemd/system/firewalld.service
mkdir -p /run/dbus; rm -f /run/dbus/pid; dbus-daemon --system --fork
systemctl start firewalld
timeout 60 sh -c 'until firewall-cmd --state; do sleep 3; done'
"""
STATE = "nft -s list ruleset; cat /etc/motley/firewall.nft"


def apply(lab, limit="cpu1", **variables):
    return run_playbook(lab, ROLE, limit=limit, extravars=variables, diff=True)


def add_ipv6(lab):
    for name, address in SIX.items():
        lab.run(name, f"ip address add {address}/48 dev eth0 nodad")


@pytest.fixture
def six(lab):
    add_ipv6(lab)
    yield
    for name, address in SIX.items():
        lab.run(name, f"ip address delete {address}/48 dev eth0")


def test_slurmctld_is_open_only_to_the_management_subnet(lab, node, six):
    assert node("ctl").socket("tcp://0.0.0.0:6817").is_listening
    assert knock(lab, "cpu1", CTL, 6817) == "open"
    assert knock(lab, "outside", CTL, 6817) == "dropped"
    # slurmctld itself listens on IPv6 only when told to.
    with listening(lab, "ctl", f"{SIX['ctl']}:6817"):
        assert knock(lab, "cpu1", SIX["ctl"], 6817) == "open"
        assert knock(lab, "outside", SIX["ctl"], 6817) == "dropped"
    assert knock(lab, "outside", SIX["ctl"], 22) == "open"


def test_the_database_is_open_only_to_those_that_use_it(lab):
    assert knock(lab, "ctl", DB, 6819) == "open"
    assert knock(lab, "outside", DB, 6819) == "dropped"
    assert knock(lab, "ctl", DB, 3306) == "dropped"


def test_srun_and_mpi_pass_a_policy_of_drop(lab):
    variables = {"firewall_policy": "drop", "firewall_rules": [{"ports": 8080, "from": OUTSIDE}]}
    try:
        assert apply(lab, "ctl,cpu1", **variables).rc == 0
        assert output(lab, "ctl", "timeout 120 srun -w cpu1 hostname") == "cpu1"
        with listening(lab, "cpu1", f"{CPU1}:8080", f"{CPU1}:1024", f"{CPU1}:9100"):
            assert knock(lab, "ctl", CPU1, 1024) == "open"
            assert knock(lab, "outside", CPU1, 1024) == "dropped"
            assert knock(lab, "outside", CPU1, 8080) == "open"
            assert knock(lab, "outside", CPU1, 9100) == "dropped"
    finally:
        assert apply(lab, "ctl,cpu1").rc == 0


def test_a_rule_that_cuts_off_ssh_is_undone_and_reaches_one_host(lab):
    before = {name: output(lab, name, STATE) for name in ("ctl", "cpu1")}
    attempts = "ls /var/lib/motley/undo/firewall"
    untouched = output(lab, "ctl", attempts)
    run = apply(lab, "ctl,cpu1", **CUT)
    assert run.rc != 0
    assert "The firewall change was undone: no new SSH connection" in run.errors
    assert {name: output(lab, name, STATE) for name in before} == before
    assert output(lab, "ctl", attempts) == untouched
    assert knock(lab, "ctl", CPU1, 22) == "open"


def test_a_killed_run_undoes_its_change_and_saves_nothing_for_boot(lab, tmp_path):
    before, saved = (output(lab, "cpu1", c) for c in (STATE, "cat /etc/motley/firewall.nft"))
    playbook = tmp_path / "role.json"
    playbook.write_text(json.dumps(ROLE))
    argv = [Path(sys.executable).with_name("ansible-playbook"), "-i", lab.inventory, playbook]
    argv += ["--limit=cpu1", "-e", json.dumps(CUT)]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as run:
        assert wait_until(
            lambda: run.poll() is not None or output(lab, "cpu1", STATE) != before, 600
        )
        # Its workers too, which would otherwise go on.
        workers = subprocess.run(["pgrep", "-P", str(run.pid)], capture_output=True).stdout.split()
        for pid in (run.pid, *map(int, workers)):
            os.kill(pid, signal.SIGKILL)
    assert output(lab, "cpu1", "cat /etc/motley/firewall.nft") == saved
    assert knock(lab, "ctl", CPU1, 22) == "dropped"
    assert wait_until(lambda: output(lab, "cpu1", STATE) == before, 60)


def test_a_connection_that_a_reboot_let_in_confirms_nothing(lab):
    before = output(lab, "cpu1", STATE)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(apply, lab, **{**CUT, "firewall_undo_after": "5m"})
        assert wait_until(lambda: run.done() or output(lab, "cpu1", STATE) != before, 600)
        lab.run("cpu1", "flock /var/lib/motley/undo/firewall/lock nft -f /etc/motley/firewall.nft")
        assert "was undone: it was no longer in force" in run.result().errors
    assert output(lab, "cpu1", STATE) == before


def test_drift_is_mended_and_turning_it_off_leaves_only_others_rules(lab, node):
    ours = output(lab, "cpu1", STATE)
    lab.run("cpu1", "nft 'add table ip theirs; add chain ip theirs c; add rule ip theirs c accept'")
    theirs = output(lab, "cpu1", "nft list table ip theirs")
    try:
        lab.run("cpu1", "nft insert rule inet motley input tcp dport 6818 accept")
        assert run_playbook(lab, ROLE, limit="cpu1", check=True).changed
        assert knock(lab, "outside", CPU1, 6818) == "open"
        assert apply(lab).changed
        assert knock(lab, "outside", CPU1, 6818) == "dropped"
        assert apply(lab, firewall_enabled="false").rc == 0
        assert output(lab, "cpu1", "nft list ruleset") == theirs
        assert not node("cpu1").file("/etc/systemd/system/motley-firewall.service").exists
    finally:
        lab.run("cpu1", "nft delete table ip theirs")
        assert apply(lab).rc == 0
    assert output(lab, "cpu1", STATE) == ours
    enabled = "systemctl is-enabled motley-firewall; systemctl is-enabled nftables; true"
    assert output(lab, "cpu1", enabled).split() == ["enabled", "disabled"]


def test_a_host_outside_the_management_subnets_is_refused(lab):
    run = apply(lab, "ctl,cpu1", firewall_management_subnets=CTL)
    assert f"cpu1: The address {CPU1} is outside firewall_management_subnets" in run.errors
    assert not run.changed


@pytest.fixture
def zoned():
    """A lab of its own, whose controller runs the real firewalld."""
    with running_lab("firewalld", list(SIX), packages=["firewalld dbus netbase"]) as own:
        own.run("ctl", START_FIREWALLD)
        add_ipv6(own)
        yield own


def test_firewalld(zoned):
    def configure(**variables):
        return apply(zoned, "ctl", **{**SCENARIO, **variables})

    def zones():
        shown = "firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones"
        return sorted(output(zoned, "ctl", shown).split("\n"))

    # Only at runtime, so a reload would lose it. It is wider than Motley's rule, and must not win.
    zoned.run("ctl", "firewall-cmd --add-port=6817/tcp --add-port=8080/tcp")
    before = zones()
    wishes = {"firewall_policy": "drop", "firewall_rules": [{"ports": 8081, "from": OUTSIDE}]}
    run = configure(**wishes)
    assert (run.rc, len(run.changed)) == (0, 1)
    with listening(zoned, "ctl", "0.0.0.0:6817", ":::6817", "0.0.0.0:8080", "0.0.0.0:8081"):
        for address in (CTL, SIX["ctl"]):
            assert knock(zoned, "cpu1", address, 6817) == "open"
            assert knock(zoned, "outside", address, 6817) == "dropped"
        assert knock(zoned, "outside", CTL, 8080) == "open"
        assert knock(zoned, "outside", CTL, 8081) == "open"
        assert knock(zoned, "cpu1", CTL, 8081) == "dropped"
    assert 'port="6817"' in output(zoned, "ctl", "firewall-cmd --permanent --list-rich-rules")
    zoned.run("ctl", "test ! -e /etc/motley/firewall.nft")
    configured = zones()
    run = configure(**wishes)
    assert (run.rc, run.changed) == (0, [])
    assert "was undone: no new SSH connection" in configure(**CUT).errors
    assert zones() == configured
    assert configure(firewall_enabled=False).rc == 0
    assert zones() == before
