"""From a host's variables to the fate of a packet, and to each filter's text."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import subnets
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.firewall import firewalld, nftables
from ansible_collections.motley.cluster.plugins.module_utils.firewall.role import ROLE
from ansible_collections.motley.cluster.plugins.plugin_utils.firewall_rules import (
    cluster_ports,
    rules,
)

GROUPS = {
    "slurm_controller": ["ctl"],
    "slurm_database": ["db"],
    "slurm_login": ["login"],
    "slurm_compute": ["n1", "n2"],
}
INSIDE, INSIDE6, FABRIC, OUTSIDE, OUTSIDE6 = (
    "10.0.0.9",
    "fd00::9",
    "10.2.0.9",
    "192.0.2.9",
    "fd01::9",
)


def survey(host, own=("10.0.0.1/24",), **options):
    given = {"management_subnets": "10.0.0.0/24 fd00::/64", "fabric_subnets": "10.2.0.0/16"}
    found = {
        "wanted": ROLE.parse({"enabled": "yes", **given, **options}, host, GROUPS),
        "ssh_ports": ["22"],
        "monitors": {},
        "firewalld": False,
        "addresses": list(own),
        "known_as": [],
    }
    return {"firewall": found}


def fate(found, source, port, protocol="tcp"):
    for rule in rules(found, cluster_ports(None, [])):
        spans = [[int(n) for n in text.split("-")] for text in rule["ports"]]
        if (
            subnets.within(source, rule["from"])
            and rule["protocol"] in (None, protocol)
            and (not spans or any(span[0] <= port <= span[-1] for span in spans))
        ):
            return rule["action"]
    return "accept"


@pytest.mark.parametrize("policy", ["accept", "drop"])
@pytest.mark.parametrize(
    ("host", "port"),
    [("ctl", 6817), ("n1", 6818), ("db", 6819), ("login", 60001), ("ctl", 63000), ("db", 9100)],
)
def test_services_are_open_only_to_the_management_subnets(host, port, policy):
    found = survey(host, policy=policy)
    fates = [fate(found, source, port) for source in (INSIDE, INSIDE6, OUTSIDE, OUTSIDE6)]
    assert fates == ["accept", "accept", "drop", "drop"]
    assert fate(found, OUTSIDE, 22) == "accept"


@pytest.mark.parametrize(
    ("host", "options", "source", "port", "wanted"),
    [
        ("db", {}, INSIDE, 3306, "drop"),
        ("db", {"service_subnets": {"mariadb": INSIDE}}, INSIDE, 3306, "accept"),
        ("db", {"slurmdbd_port": "7031"}, OUTSIDE, 7031, "drop"),
        ("n1", {"policy": "drop"}, FABRIC, 1024, "accept"),
        ("n1", {"policy": "drop"}, FABRIC, 6818, "drop"),
        ("ctl", {"policy": "Reject"}, INSIDE, 1024, "reject"),
        ("n1", {"monitoring_subnets": OUTSIDE}, INSIDE, 9400, "drop"),
        ("n1", {"monitoring_subnets": OUTSIDE}, OUTSIDE, 9400, "accept"),
        ("n1", {"ssh_subnets": OUTSIDE}, INSIDE, 22, "drop"),
        ("ctl", {"rules": [{"from": INSIDE, "action": "drop"}]}, INSIDE, 6817, "drop"),
        ("ctl", {"slurmrestd_enabled": True, "slurmrestd_listen": ":8443"}, OUTSIDE, 8443, "drop"),
    ],
)
def test_fates(host, options, source, port, wanted):
    assert fate(survey(host, **options), source, port) == wanted


def test_what_other_roles_serve_passes_a_policy_of_drop():
    found = {
        **survey("ctl", policy="drop"),
        "storage": {"wanted": {"exports": [{"clients": ["192.0.2.0/24"]}]}},
        "timesync": {"serves": True, "wanted": {"allow": []}},
    }
    assert [fate(found, source, 2049) for source in (OUTSIDE, INSIDE)] == ["accept", "drop"]
    assert [fate(found, source, 123, "udp") for source in (OUTSIDE, INSIDE)] == ["drop", "accept"]


@pytest.mark.parametrize(("vendor", "others"), [("amd", "drop"), ("nvidia", "accept")])
def test_it_admits_whom_the_exporters_admit(vendor, others):
    found = {
        **survey("n1", monitoring_subnets=FABRIC),
        "exporters": {"wanted": {"allow": [], "jobs": {"amd": None}}, "allowed": [OUTSIDE6]},
        "hardware": {"accelerators": [{"vendor": vendor, "kind": "gpu", "driver": None}]},
    }
    sources = (OUTSIDE6, FABRIC, INSIDE)
    assert [fate(found, source, 9100) for source in sources] == ["accept", "accept", "drop"]
    assert [fate(found, source, 5000) for source in sources] == ["accept", "accept", others]


def test_the_inventorys_ports_outrank_the_running_ones():
    running = {"slurmctldport": "7002-7005", "slurmdport": "7003", "srunportrange": "1-9"}
    found = cluster_ports(
        {"SlurmdPort": 7100, "srunportrange": None}, [{"slurm": {"cluster": {"settings": running}}}]
    )
    assert found == {"slurmctldport": ["7002-7005"], "slurmdport": ["7100"], "srunportrange": []}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"management_subnets": []}, "firewall_management_subnets is empty"),
        ({"ssh_subnets": ""}, "firewall_ssh_subnets is empty"),
        ({"fabric_subnets": "10.2.0.1/16"}, "Write 10.2.0.0/16"),
        ({"service_subnets": {"slurmctl": "any"}}, "slurmctl"),
        ({"policy": "deny"}, "accept, drop, reject"),
        ({"rules": [{"action": "drop"}]}, r"firewall_rules\[0\]"),
        ({"rules": [{"ports": [], "from": INSIDE}]}, "Give it ports"),
        ({"rules": [{"ports": 80, "from": []}]}, "Give it ports"),
        ({"rules": [{"ports": "80\n443"}]}, "newline"),
        ({"rules": [{"ports": 80, "protocol": "sctp"}]}, "tcp, udp"),
        ({"slurm_settings": {"SlurmdPort": "x"}}, "slurm_settings.SlurmdPort"),
        ({"undo_after": 0}, "firewall_undo_after"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(InputError, match=said):
        survey("ctl", **options)


def test_it_is_off_until_asked_for():
    assert ROLE.parse({}, "ctl", GROUPS) is None
    assert rules({"firewall": {"wanted": None}}, {}) == []


def test_a_host_that_the_others_would_shut_out_is_refused():
    ROLE.check(survey("n1"))
    with pytest.raises(MotleyError, match=r"192\.0\.2\.9 is outside"):
        ROLE.check(survey("n1", [f"{OUTSIDE}/24"]))


@pytest.mark.parametrize(
    ("second", "policy", "warnings"),
    [("10.9.0.2/24", "drop", 1), ("10.9.0.2/24", "accept", 0), ("10.9.0.1/24", "drop", 0)],
)
def test_a_network_that_mpi_could_not_use_gets_a_warning(second, policy, warnings):
    own = {"n1": "10.9.0.1/24", "n2": second}
    surveys = {host: survey(host, [text], policy=policy) for host, text in own.items()}
    assert len(ROLE.compare(surveys, GROUPS)) == warnings


def test_nftables_flushes_nothing_of_others():
    text = nftables.render(rules(survey("ctl"), cluster_ports(None, [])))
    assert "flush" not in text
    assert "ip6 saddr { fd00::/64 } tcp dport { 6817 } accept" in text


def test_firewalld_keeps_the_order_of_the_sites_rules():
    own = [{"ports": 80, "from": INSIDE}, {"ports": 80, "action": "drop"}]
    lines = firewalld.render(rules(survey("ctl", rules=own), cluster_ports(None, [])))
    assert [line for line in lines if '"80"' in line] == [
        'rule priority="-30000" family="ipv4" source address="10.0.0.9/32" port port="80" '
        'protocol="tcp" accept',
        'rule priority="-29999" port port="80" protocol="tcp" drop',
    ]


@pytest.mark.parametrize("marks", ["(active)", "(default, active)"])
def test_firewallds_zones(marks):
    text = f"block\n  rich rules: \n\npublic {marks}\n  target: default\n  rich rules: \n\trule x\n"
    assert firewalld.parse_zones(text) == ({"block": [], "public": ["rule x"]}, ["public"])


@pytest.mark.parametrize(("enabled", "wanted"), [(True, "accept"), ("false", "drop")])
def test_a_boot_server_passes_a_policy_of_drop(enabled, wanted):
    options = {"enabled": True, "management_subnets": "10.0.0.0/24", "policy": "drop"}
    options.update(boot_server_enabled=enabled, boot_server_port=8100)
    found = survey("ctl")
    found["firewall"]["wanted"] = ROLE.parse(options, "ctl", {**GROUPS, "boot_server": ["ctl"]})
    asked = [
        ("0.0.0.0", 67, "udp"),
        ("fe80::1", 547, "udp"),
        (OUTSIDE, 69, "udp"),
        (OUTSIDE6, 8100),
    ]
    assert {fate(found, *each) for each in asked} == {wanted}
