import random
import re
from collections import Counter
from contextlib import suppress

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.boot_server import dnsmasq, ipxe
from ansible_collections.motley.cluster.plugins.module_utils.boot_server.places import Places
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import (
    boot_settings,
    fitting,
    nodes,
    serving,
)

MAC, KEY = "3c:ec:ef:aa:bb:0c", "ssh-ed25519 AAAAC3Nz admin"
GB = 10**9


def look(number):
    return {
        "interfaces": {"eth1": [f"10.0.0.{number}/16", f"fd00::{number}/64"], "eth2": []},
        "user": "admin",
        "keys": {"admin": [KEY], "root": []},
        "servers": {},
        "problems": [],
    }


def plan(fleet, **settings):
    """Return the first server's plan. A node's variables are named without motley_boot_."""
    problems, parsed = [], {}
    for n, (host, given) in enumerate(fleet.items()):
        given = {"mac": f"02{n:010x}", "address": f"fd00::1:{n:x}", **given}
        values = {k: given.get(k.removeprefix("motley_boot_")) for k in nodes.VARIABLES}
        parsed[host] = nodes.parse_node(host, values, problems)
    settings = {**boot_settings.OWN, **boot_settings.SHARED, "interface": "eth1", **settings}
    own = {host: boot_settings.parse_own(host, settings, problems) for host in ("b1", "b2")}
    shared = boot_settings.parse_shared(settings, problems)
    served = serving.Serving(parsed, shared, own, {"b1": look(1), "b2": look(2)})
    problems += serving.clashes(parsed, {"10.0.0.9": [("ctl", "ctl")], **served.taken()})
    common = served.common({"ctl": ["10.0.0.9", "fd00::9"]}, None)
    serving.refuse(problems + served.problems)
    return served.plan("b1", common, {})


def test_every_spelling_of_a_mac_gives_the_same():
    seeded = random.Random(1)
    for _ in range(500):
        octets = [2 * seeded.randrange(1, 128), *(seeded.choice([0, 7, 171]) for _ in range(5))]
        bare = bytes(octets).hex()
        spellings = [bare, ".".join(re.findall("....", bare)), f" {bare}\r\n"]
        spellings += [s.join(format(o, f) for o in octets) for s in ":-" for f in ("x", "02x")]
        for text in spellings:
            mixed = "".join(seeded.choice([c, c.upper()]) for c in text)
            assert nodes.parse_mac(mixed, "it") == bytes(octets).hex(":")


@pytest.mark.parametrize(
    "name", ["mac", "address", "kernel_args", "boot_server_console", "bond", "vlan", "mtu"]
)
def test_any_text_is_refused_or_stays_one_word(name):
    seeded = random.Random(name)
    pieces = [MAC, "10.0.1.1", "a=1", "9", *"\n ,;#$'\"\\{}/:-%", "${x}", "||", "&&", "é"]
    for _ in range(300):
        text = "".join(seeded.choices(pieces, k=seeded.randint(1, 3)))
        with suppress(InputError):
            made = plan({"n1": {name: text}})
            script = ipxe.for_node(made["nodes"]["n1"]).splitlines()
            assert len(script) == 12
            assert not re.search(r"""[;#$'"\\{|&]""", script[1] + script[2])
            hosts = dnsmasq.configuration(made, dnsmasq.families(made)[0], [], Places())
            assert re.search(r"\ndhcp-host=[][0-9a-f:.,]+\n\Z", hosts)


@pytest.mark.parametrize(
    ("node", "settings", "said"),
    [
        ({"mac": None}, {}, "n1: motley_boot_mac is not set"),
        ({"mac": 41135085}, {}, "in quotes"),
        ({"mac": "3c:ec:ef:aa:bb"}, {}, "Write a MAC address"),
        ({"mac": "01:00:5e:00:00:01"}, {}, "no NIC can have"),
        ({"mac": MAC.upper()}, {}, f"n[1-2]: All have the MAC address {MAC}"),
        ({"mac": "020000000001 020000000002"}, {}, "Set motley_boot_bond"),
        ({"address": "FD00:0::1:1"}, {}, "n[1-2]: All have the address fd00::1:1"),
        ({"address": None, "ansible_host": "n1.example.org"}, {}, "Give its address"),
        ({"address": "10.0.1.1, 10.0.1.2"}, {}, "at most one IPv4"),
        ({"address": "10.1.0.1"}, {}, "n1: The address 10.1.0.1 is outside"),
        ({"address": "10.0.1.1/24"}, {}, "prefix length differs"),
        ({"address": "10.0.255.255"}, {}, "no host's address"),
        ({"address": "10.0.0.2"}, {}, "that of the boot server b2"),
        ({"address": "10.0.0.9"}, {}, "that of ctl"),
        ({}, {"subnets": {"subnet": "fd00::/64", "gateway": "fd00::1:0"}}, "that of the gateway"),
        ({"address": "10.0.1.9"}, {"dynamic_ranges": "10.0.1.1 - 10.0.1.9"}, "dynamic range"),
        ({}, {"dynamic_ranges": ["fd00::1:0/112"]}, "n2: The address fd00::1:1 is in the dynamic"),
        ({}, {"dynamic_ranges": "10.0.0.9-10.0.0.1"}, "Write a range"),
        ({"address": "10.5.0.1"}, {"subnets": "10.5.0.0/24 fd00::/64"}, "behind a relay"),
        ({}, {"subnets": "fd00::/48"}, "larger than a /64"),
        ({}, {"subnets": "10.0.0.0/8 10.1.0.0/16"}, "overlap"),
        ({}, {"subnets": {"subnet": "fd00::/64", "gateway": "10.0.0.254"}}, "is outside fd00::/64"),
        ({"mtu": 1000}, {}, "1280"),
        ({"vlan": 4095}, {}, "from 1 to 4094"),
        ({"firmware": "efi"}, {}, "Did you mean 'uefi'"),
        ({"kernel_args": "motley.image=x"}, {}, "the boot server sets"),
        ({"kernel_args": "a=" + "b" * 1500}, {}, "too long"),
        ({"node_agent_authorized_keys": "~/.ssh/id_rsa.pub"}, {}, "no public key"),
        ({}, {"interface": None}, "b[1-2]: boot_server_interface is not set"),
        ({}, {"interface": "eth2"}, "has no address. Name one that has (here: eth1)"),
        ({}, {"interface": "eth1\nport=53"}, "Write one interface's name"),
        ({}, {"ram_dir": "/run/a; b"}, "absolute path"),
        ({}, {"loaders": {"arm64": "/a"}}, "unknown key 'arm64'"),
        ({}, {"search": "a\\b"}, "Write a domain"),
    ],
)
def test_refusals(node, settings, said):
    with pytest.raises(InputError, match=re.escape(said)):
        plan({"n1": node, "n2": {"mac": MAC}}, **settings)


@pytest.mark.parametrize(("own", "warned"), [({"b1": {}}, ["n1"]), ({}, [])])
@pytest.mark.parametrize("subnets", [[], ["10.0.0.0/16"]])
def test_servers_that_are_dead_or_off_make_no_node_wrong(subnets, own, warned):
    given = {**dict.fromkeys(nodes.VARIABLES), "motley_boot_mac": MAC, "ansible_host": "10.0.1.1"}
    shared = boot_settings.parse_shared({**boot_settings.SHARED, "subnets": subnets}, [])

    served = serving.Serving({"n1": nodes.parse_node("n1", given, [])}, shared, own, {})

    assert (served.problems, [host for host, _ in served.warnings]) == ([], warned)


def test_hosts_in_the_wrong_groups():
    groups = {"diskless": ["a", "b", "c"], "slurm_compute": ["a", "b"], "boot_server": ["b"]}

    assert [(host, text[16:37]) for host, text in serving.misplaced(groups)] == [
        ("b", "cannot be in boot_ser"),
        ("c", "must be in slurm_comp"),
    ]


def test_a_node_behind_a_relay_is_told_all_that_it_needs():
    given = {"mac": [MAC, "3C-EC-EF-AA-BB-0D"], "bond": "LACP", "vlan": "7", "mtu": 9000}
    given.update(address="10.5.0.7", kernel_args="console=ttyS1", ansible_user="root")
    made = plan({"n1": given}, subnets={"subnet": "10.5.0.0/24", "gateway": "10.5.0.1"})

    assert " ".join(made["nodes"]["n1"]["identity"]).replace("motley.", "") == (
        f"name=n1 mac={MAC},3c:ec:ef:aa:bb:0d address=10.5.0.7/24 gateway=10.5.0.1 "
        "bond=802.3ad vlan=7 mtu=9000"
    )
    assert made["nodes"]["n1"]["args"] == ["console=ttyS1"]
    assert made["profiles"][0]["login"] == {"user": "root", "keys": [KEY]}
    assert made["profiles"][0]["hosts"] == {"b1": "10.0.0.1", "b2": "10.0.0.2", "ctl": "10.0.0.9"}
    assert dnsmasq.families(made) == [4]


def test_nodes_are_spread_over_the_servers_and_over_time():
    made = plan({f"n{n}": {} for n in range(1000)})["nodes"].values()

    assert min(Counter(node["servers"][0] for node in made).values()) in range(450, 501)
    assert {len(set(node["servers"])) for node in made} == {2}
    assert {node["delay"] for node in made} == set(range(51))


@pytest.mark.parametrize(
    ("initrd", "root", "memory", "arch", "firmware", "said"),
    [
        (GB // 50, GB // 8, 2048, "x86_64", "bios", None),
        (GB // 50, 3 * GB, None, None, "uefi", None),
        (GB // 50, 2 * GB, None, None, "bios", "the limit under BIOS"),
        (4 * GB, GB, 65536, None, "uefi", "the limit is 4 GB"),
        (GB // 50, 2 * GB, 2048, None, "uefi", "half of the node's 2048 MiB"),
        (1, 1, None, "aarch64", "uefi", "the node is aarch64"),
    ],
)
def test_an_image_must_fit(initrd, root, memory, arch, firmware, said):
    manifest = {"arch": "x86_64", "args": [], "sizes": {"initrd": initrd, "root.squashfs": root}}

    found = list(fitting.objections(manifest, memory, arch, firmware))

    assert [said in text for text in found] == ([True] if said else [])
