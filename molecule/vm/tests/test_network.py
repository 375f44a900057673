"""Bonds, VLANs and jumbo frames on a real kernel, and changes that undo themselves under systemd.

The switch is a network namespace of the same machine, which holds the far ends of two cables.
"""

import json

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.command import wait_until

from tests.lab.vm import CABLES, NAME
from tests.support.labs import output
from tests.support.playbooks import run_playbook

PORTS, FAR = zip(*CABLES[:2])
MANAGEMENT = "enp0s4"
FILES = "md5sum /etc/systemd/network/*"
WANTED = {
    "bond0": {"ports": list(PORTS), "mtu": 9000, "addresses": "10.78.0.1/24"},
    "bond0.40": {
        "addresses": ["10.78.40.1/24", "fd78:40::1/64"],
        "routes": [{"to": "10.78.99.0/24", "via": "10.78.40.2", "metric": 50}],
        "peers": ["10.78.40.2", "fd78:40::2"],
    },
}
# One peer is found in the inventory, as a host that is not in the run.
SWITCH = {"network_interfaces": {"lag": {"mtu": 9000, "addresses": "10.78.0.2/24"}}}
PROVEN = {"bond0": ["switch (10.78.0.2)"], "bond0.40": ["10.78.40.2", "fd78:40::2"]}
CUT = {MANAGEMENT: {"addresses": "10.78.77.2/24", "mtu": 1400}}
PLUG_IN = f"""set -e; ip netns add switch
for port in {" ".join(FAR)}; do ip link set $port netns switch; ip -n switch link set $port up; done
"""
LAG = f"""ip -n switch -batch - <<END
link add lag type bond mode 802.3ad miimon 100 lacp_rate fast
link set {FAR[0]} down
link set {FAR[1]} down
link set {FAR[0]} master lag
link set {FAR[1]} master lag
link set lag mtu 9000 up
link add link lag name lag.40 up type vlan id 40
address add 10.78.0.2/24 dev lag
address add 10.78.40.2/24 dev lag.40
address add fd78:40::2/64 dev lag.40 nodad
END"""
# For each other back end: its package, what a site would have set up, and its directory.
BACKENDS = {
    "ifupdown": ("ifupdown", "true", "/etc/network/interfaces.d"),
    "netplan": ("netplan.io", "true", "/etc/netplan"),
    "networkmanager": (
        "network-manager",
        "mkdir -p /etc/NetworkManager/conf.d; printf '[main]\\nno-auto-default=*\\ndns=none\\n"
        f"[keyfile]\\nunmanaged-devices={';'.join([MANAGEMENT, *CABLES[2]])}\\n' "
        ">/etc/NetworkManager/conf.d/lab.conf",
        "/etc/NetworkManager/system-connections",
    ),
}


@pytest.fixture(scope="module")
def apply(lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "hosts.json"
    path.write_text(json.dumps({"all": {"hosts": {"switch": SWITCH}}}))

    def run(interfaces, role="network", check=False, **variables):
        task = {"ansible.builtin.import_role": {"name": f"motley.cluster.{role}"}}
        play = {"hosts": NAME, "gather_facts": False, "become": True, "tasks": [task]}
        play["vars"] = {"network_interfaces": interfaces, **variables}
        return run_playbook(lab, [play], inventory=[lab.inventory, path], check=check, diff=True)

    return run


@pytest.fixture(scope="module")
def cabled(lab):
    lab.run(NAME, PLUG_IN)
    yield
    lab.run(NAME, "ip netns delete switch", check=False)


@pytest.fixture(scope="module")
def switch(lab, cabled):
    lab.run(NAME, LAG)


def link(lab, name):
    return json.loads(output(lab, NAME, f"ip -d -j address show dev {name}"))[0]


def assert_proven(lab, run):
    assert run.rc == 0
    assert [r["res"]["proven"] for r in run.results() if "proven" in r["res"]] == [PROVEN]
    bonding = output(lab, NAME, "cat /proc/net/bonding/bond0")
    for line in ("802.3ad", "Number of ports: 2", "LACP rate: fast", "layer3+4"):
        assert line in bonding
    assert link(lab, "bond0.40")["linkinfo"]["info_data"]["id"] == 40
    lab.run(NAME, "ping -c1 -W10 -Mdo -s8972 10.78.0.2 && ping -c1 -W10 -Mdo -s8972 10.78.40.2")
    assert "via 10.78.40.2 dev bond0.40" in output(lab, NAME, "ip route show 10.78.99.0/24")


def test_check_mode_shows_the_files_and_makes_nothing(lab, apply):
    run = apply(WANTED, check=True)
    assert (run.rc, len(run.changed)) == (0, 1)
    assert "+Mode=802.3ad" in run.stdout
    assert "bond0" not in output(lab, NAME, f"ip link; {FILES}")


def test_a_bond_without_a_partner_fails_its_proof(apply, cabled):
    assert "bond0 has no LACP partner" in apply(WANTED).errors


def test_a_bond_with_mtu_9000_and_a_vlan_is_proven(lab, apply, switch):
    run = apply(WANTED)
    assert_proven(lab, run)
    assert not run.changed


def test_drift_is_mended_and_a_far_side_at_1500_fails_the_proof(lab, apply, switch):
    lab.run(NAME, "ip link set bond0.40 mtu 4000; ip -n switch link set lag mtu 1500")
    try:
        errors = apply(WANTED).errors
    finally:
        lab.run(NAME, "for name in lag lag.40; do ip -n switch link set $name mtu 9000; done")
    assert link(lab, "bond0.40")["mtu"] == 9000
    for name, peers in PROVEN.items():
        for peer in peers:
            assert (
                f"MTU 9000 does not hold from {NAME} to {peer} over {name}: the largest packet "
                "that passed had 1500 bytes"
            ) in errors


def test_a_change_that_cuts_off_ssh_is_undone(lab, apply, switch):
    state = f"{FILES}; ip -4 -brief address"
    before, bond = output(lab, NAME, state), link(lab, "bond0")["ifindex"]
    run = apply({**WANTED, **CUT}, network_undo_after="15s")
    assert "The network change was undone: no new SSH connection" in run.errors
    assert output(lab, NAME, state) == before
    assert link(lab, MANAGEMENT)["mtu"] == 1500
    assert link(lab, "bond0")["ifindex"] == bond


def test_a_reboot_undoes_an_unconfirmed_change_and_keeps_the_confirmed(lab, apply, switch):
    firewall = {"role": "firewall", "firewall_management_subnets": "10.77.0.0/24"}
    assert apply(None, firewall_enabled=True, **firewall).rc == 0
    table = output(lab, NAME, "nft list table inet motley")
    try:
        # Debian's own unit flushes every table.
        for verb in ("start", "reload", "restart"):
            shown = f"systemctl {verb} nftables && nft list table inet motley"
            assert output(lab, NAME, shown) == table
        files, boot = output(lab, NAME, FILES), lab.boot_id()
        made = "/var/lib/motley/undo/interfaces-network/*.made"
        reboot = f"until ls {made}; do sleep 2; done; systemctl reboot"
        lab.run(NAME, f"rm -f {made}; systemd-run sh -c '{reboot}'")
        run = apply({**WANTED, **CUT}, network_undo_after="20m")
        assert "The network change was undone: the host rebooted" in run.errors
        assert lab.boot_id() not in ("", boot)
        lab.run(NAME, "systemctl is-system-running --wait", check=False)
        lab.run(NAME, PLUG_IN + LAG)
        assert output(lab, NAME, FILES) == files
        assert output(lab, NAME, "nft list table inet motley") == table
        jumbo = "ping -c1 -W2 -Mdo -s8972 10.78.40.2"
        assert wait_until(lambda: lab.run(NAME, jumbo, check=False).returncode == 0, 90)
    finally:
        assert apply(None, **firewall).rc == 0


def test_interfaces_that_are_no_longer_named_are_removed(lab, apply):
    assert apply({}).rc == 0
    assert "bond0" not in output(lab, NAME, f"ip link; {FILES}")


@pytest.mark.parametrize("backend", BACKENDS)
def test_another_back_end(lab, apply, switch, backend):
    package, prepare, directory = BACKENDS[backend]
    lab.run(NAME, f"{prepare}; apt-get install -y --no-install-recommends {package}")
    try:
        assert_proven(lab, apply(WANTED, network_backend=backend))
        assert "motley-" in output(lab, NAME, f"ls {directory}")
        # Only the VLAN is made again, with another address.
        bond = link(lab, "bond0")["ifindex"]
        vlan = {**WANTED["bond0.40"], "addresses": ["10.78.40.3/24", "fd78:40::1/64"]}
        assert_proven(lab, apply({**WANTED, "bond0.40": vlan}, network_backend=backend))
        assert output(lab, NAME, "ip -4 -brief address show bond0.40").split()[2:] == [
            "10.78.40.3/24"
        ]
        assert link(lab, "bond0")["ifindex"] == bond
    finally:
        removal = apply({}, network_backend=backend)
        left = output(lab, NAME, f"ip link; ls {directory}")
        lab.run(NAME, "systemctl disable --now NetworkManager", check=False)
    assert removal.rc == 0
    assert "bond0" not in left
