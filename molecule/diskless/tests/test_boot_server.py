"""The real dnsmasq and nginx on boot2, which alone is told of some nodes that are made up."""

import json
import time

import pytest

from tests.lab.diskless.probe import PROBE, SERVERS_SIDE, SIDE_ADDRESS, SIDE_MAC, Probe
from tests.support.playbooks import run_playbook

ROLE = [{"hosts": "boot_server", "gather_facts": False, "roles": ["motley.cluster.boot_server"]}]
SERVER4, SERVER6 = "10.77.0.17", "fd77::17"
KEPT, RAM = "/var/lib/motley-boot/kept", "/run/motley-boot/images"
NODES = {
    "probe": {
        "motley_boot_mac": "0277.0000.00C8",
        "motley_boot_address": [PROBE.address, PROBE.address6],
    },
    "side": {"motley_boot_mac": SIDE_MAC, "motley_boot_address": "10.78.0.7"},
}
SETTINGS = {
    "boot_server_subnets": [
        *("10.77.0.0/24", "fd77::/64"),
        {"subnet": "10.78.0.0/24", "gateway": "10.78.0.254"},
    ],
    # Debian 12 has none for arm64, and any file shows which loader is served.
    "boot_server_loaders": {"aarch64": "/etc/os-release"},
}
LOADERS = {
    0: "/usr/lib/ipxe/undionly.kpxe",
    7: "/usr/lib/ipxe/snponly.efi",
    9: "/usr/lib/ipxe/snponly.efi",
    11: "/etc/os-release",
}


@pytest.fixture(scope="module")
def serve(lab, tmp_path_factory):
    def run(nodes=NODES, settings=SETTINGS, **options):
        path = tmp_path_factory.mktemp("inventory") / "more.json"
        groups = {"diskless": {"hosts": nodes}, "slurm_compute": {"hosts": dict.fromkeys(nodes)}}
        path.write_text(json.dumps({"all": {"children": groups, "vars": settings}}))
        return run_playbook(lab, ROLE, inventory=[lab.inventory, path], limit="boot2", **options)

    return run


@pytest.fixture(scope="module")
def probe(lab, serve):
    client = Probe(lab, "boot2")
    client.start()
    try:
        lab.run("boot", f"printf sealed >{KEPT}/probe")
        run = serve()
        assert run.rc == 0, run.errors
        yield client
    finally:
        client.stop()
        lab.run("boot", f"rm -f {KEPT}/probe")
        assert run_playbook(lab, ROLE, limit="boot2").rc == 0


def test_a_second_run_changes_nothing_and_the_packaged_nginx_is_off(lab, probe, serve):
    run = serve()

    assert (run.rc, run.changed) == (0, [])
    listening = lab.run("boot2", "ss -Htuln").stdout
    assert ":8069 " in listening
    assert not [port for port in (":80 ", ":53 ") if port in listening]
    assert lab.run("boot2", "systemctl is-enabled nginx", check=False).returncode


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("arch", LOADERS)
def test_each_architecture_gets_its_loader_and_ipxe_gets_the_script(node, probe, family, arch):
    ask = (lambda *a: probe.dhcp4(PROBE.mac, *a)) if family == 4 else probe.dhcp6
    firmware, ipxe = ask(arch, False), ask(arch, True)

    assert firmware["address"] == ipxe["address"] == {4: PROBE.address, 6: PROBE.address6}[family]
    assert probe.tftp(firmware["file"]) == node("boot2").file(LOADERS[arch]).content
    script = probe.tftp(ipxe["file"]).decode()
    assert script.startswith("#!ipxe\n")
    assert script.count("/node.ipxe ||") == 2


def test_it_is_neither_router_nor_name_server(probe):
    lease = probe.dhcp4(PROBE.mac, 7)

    assert (lease["acknowledged"], lease["router"], lease["dns"]) == (True, None, None)
    assert probe.advertisement() == {"managed": True, "lifetime": 0}


def test_an_unknown_mac_gets_no_answer(lab, probe):
    assert probe.dhcp4("02:77:00:00:00:c9", 7) is None
    probe.ip("link set eth0 address 02:77:00:00:00:c9", "address add fe80::201/64 dev eth0 nodad")
    probe.ip("address del fe80::200/64 dev eth0")
    try:
        assert probe.dhcp6(7) is None
    finally:
        probe.ip(f"link set eth0 address {PROBE.mac}", "address del fe80::201/64 dev eth0")
        probe.ip("address add fe80::200/64 dev eth0 nodad")
        lab.run("boot2", "ip neighbour flush dev eth0")


def test_a_known_node_is_answered_through_a_relay_but_not_on_another_interface(probe):
    lease = probe.dhcp4(SIDE_MAC, 7, relay=True)

    assert (lease["address"], lease["router"]) == ("10.78.0.7", "10.78.0.254")
    assert probe.dhcp4(SIDE_MAC, 7, device="eth1") is None
    assert probe.tftp(f"tftp://{SERVERS_SIDE}/x86_64.efi") is None
    with pytest.raises(ConnectionRefusedError):
        probe.http(SERVERS_SIDE, "/node.ipxe", (SIDE_ADDRESS, 0))


def test_a_node_gets_only_its_own_and_only_as_root(lab, probe):
    probe.ip("address add fd77::201/64 dev eth0 nodad")
    ports = iter(range(600, 1000))

    def ask(path, address=PROBE.address6, port=None, put=None):
        server = SERVER6 if ":" in address else SERVER4
        return probe.http(server, path, (address, port or next(ports)), put)

    assert ask("/node/kept") == ask("/node/kept", PROBE.address, 1023) == (200, b"sealed")
    assert json.loads(ask("/node/identity")[1])["name"] == "probe"
    assert ask("/node/assignment")[0] == ask("/image.ipxe")[0] == 404
    assert ask("/node/check-in", put=b'{"state": "blank"}')[0] in (201, 204)
    assert "blank" in lab.run("boot2", "cat /run/motley-boot/check-ins/probe").stdout
    assert ask("/node/check-in")[0] == 403
    assert ask("/node/kept", put=b"other")[0] == 405
    for number, name in enumerate(("kept", "identity", "assignment", "check-in")):
        put = b"{}" if name == "check-in" else None
        assert ask(f"/node/{name}", port=1024 + number, put=put)[0] == 403
        assert ask(f"/node/{name}", "fd77::201", put=put)[0] == 403
    image = lab.run("boot2", f"ls {RAM}").stdout.split()[0]
    assert ask(f"/images/{image}/SHA256SUMS", port=40000)[0] == 200
    assert ask(f"/images/{image}/SHA256SUMS", "fd77::201")[0] == 403
    assert ask(f"/store/{image}/SHA256SUMS")[0] == 403


def test_after_its_own_boot_it_refills_and_replaces_a_damaged_image_from_a_peer(lab, probe):
    assigned = "/run/motley-boot/assigned/net1/assignment.json"
    image = json.loads(lab.run("boot2", f"cat {assigned}").stdout)["image"].removeprefix("sha256:")
    lab.run(
        "boot2",
        "systemctl stop motley-boot-http; rm -r /run/motley-boot; "
        f"truncate -s 1000 /var/lib/motley-boot/images/{image}/vmlinuz; "
        "systemctl start motley-boot-http",
    )

    lab.run("boot2", f"cd {RAM}/{image} && sha256sum -c SHA256SUMS && grep {image} {assigned}")


def test_bad_input_is_refused_together(serve):
    nodes = {
        "a1": {"motley_boot_mac": "3C:EC:EF:AA:BB:0C", "ansible_host": "10.77.0.150"},
        "a2": {"motley_boot_mac": "3c:ec:ef:aa:bb:0c", "ansible_host": "10.79.0.2"},
        "a3": {"motley_boot_mac": 41135085, "motley_boot_address": "10.77.0.16"},
    }
    run = serve(nodes, {"boot_server_dynamic_ranges": "10.77.0.100-10.77.0.199"})

    assert (bool(run.rc), run.changed) == (True, [])
    for said in (
        "a[1-2]: All have the MAC address 3c:ec:ef:aa:bb:0c",
        "a1: The address 10.77.0.150 is in the dynamic range",
        "a2: The address 10.79.0.2 is outside",
        "a3: motley_boot_mac has 41135085: YAML",
        "a3: The address 10.77.0.16 is also that of the boot server boot",
    ):
        assert said in run.errors


def test_a_loader_that_the_distribution_lacks_is_refused_by_name(serve):
    declared = {"motley_declared_hardware": {"cpu": {"arch": "aarch64"}}}
    run = serve({"probe": {**NODES["probe"], **declared}}, {})

    assert "boot2: probe: no iPXE for aarch64" in run.errors


def test_a_dead_server_keeps_its_place_and_stops_no_other(lab, probe):
    lab.disconnect("boot")
    try:
        run = run_playbook(lab, ROLE)
    finally:
        lab.reconnect("boot")

    assert list(run.stats["failures"]) == ["boot"]
    assert "[fd77::16]" in lab.run("boot2", "cat /run/motley-boot/nodes/net1.ipxe").stdout
    # This inventory lacks the made-up nodes, and so any with an IPv4 address.
    assert "probe" not in lab.run("boot2", f"ls {KEPT} /run/motley-boot/*/").stdout
    assert probe.dhcp4(PROBE.mac, 7) is None


def test_ten_thousand_nodes(probe, serve):
    fleet = {
        f"n{n:05}": {
            "motley_boot_mac": f"02:79:00:00:{n >> 8:x}:{n & 255:x}",
            "ansible_host": address,
        }
        for n in range(10_000)
        for address in [f"fd77::1:{n:x}"]
    }
    began = time.monotonic()
    run = serve({**NODES, **fleet})
    assert run.rc == 0, run.errors

    configured = time.monotonic()
    for _ in range(100):
        assert probe.dhcp6(7)["address"] == PROBE.address6
    leased = time.monotonic()
    probe.ip("address add fd77::1:270f/64 dev eth0 nodad")
    status, body = probe.http(SERVER6, "/node/identity", ("fd77::1:270f", 500))

    assert (status, json.loads(body)["name"]) == (200, "n09999")
    print(f"Configured in {configured - began:.0f} s; {100 / (leased - configured):.0f} leases/s")


def test_turning_it_off_undoes_it(lab, serve):
    run = serve({}, {}, args=["-e", "boot_server_enabled=false"])

    assert run.rc == 0, run.errors
    assert not lab.run("boot2", "pgrep 'nginx|dnsmasq'", check=False).stdout
    left = "ls -d /etc/motley-boot /run/motley-boot* /etc/systemd/system/motley-boot-*"
    assert not lab.run("boot2", left, check=False).stdout
    assert run_playbook(lab, ROLE, limit="boot2").rc == 0
