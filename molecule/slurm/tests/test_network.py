"""The role `network` on several hosts at once, in a lab of its own. Bonds need scenario `vm`."""

import pytest

from tests.lab.machines import MACHINES
from tests.support.labs import output, running_lab
from tests.support.playbooks import run_playbook

NODES = ["ctl", "cpu1"]


@pytest.fixture(scope="module")
def pair():
    with running_lab("network", NODES, packages=["ifupdown"]) as own:
        for name in NODES:
            own.run(name, "apt-get install -y --no-install-recommends ifupdown")
        yield own


def apply(lab, address, **variables):
    task = {"ansible.builtin.import_role": {"name": "motley.cluster.network"}}
    variables["network_interfaces"] = {"eth0": {"mtu": 9000, "addresses": f"{address}/24"}}
    play = {"hosts": "all", "gather_facts": False, "become": True, "tasks": [task]}
    return run_playbook(lab, [{**play, "vars": variables}])


def test_a_change_that_cuts_off_ssh_is_undone_and_reaches_one_host(pair):
    state = "ip -4 -oneline address; ls /etc/network/interfaces.d"
    before = [output(pair, name, state) for name in NODES]
    run = apply(pair, "{{ ansible_host | replace('.77.', '.79.') }}", network_undo_after="10s")
    assert "The network change was undone: no new SSH connection" in run.errors
    assert [output(pair, name, state) for name in NODES] == before
    tried = [pair.run(name, "test -d /var/lib/motley/undo", check=False) for name in NODES]
    assert sorted(each.returncode for each in tried) == [0, 1]


def test_a_switch_at_1500_fails_the_proof_from_both_sides(pair):
    run = apply(pair, "{{ ansible_host }}")
    assert {host for host, _ in run.changed} == set(NODES)
    for here, there in (NODES, NODES[::-1]):
        peer = f"{there} ({MACHINES[there].address})"
        assert f"MTU 9000 does not hold from {here} to {peer} over eth0" in run.errors
