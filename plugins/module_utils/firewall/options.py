"""Read the variables of the role `firewall`."""

from __future__ import annotations

from typing import Any

from .. import subnets, undo
from ..errors import InputError
from ..host_role import Groups
from ..network.spec import choose
from ..part import Data
from ..slurmrestd.role import parse_listen
from ..values import parse_flag, parse_list, parse_mapping

OPTIONS = (
    *("enabled", "management_subnets", "fabric_subnets", "monitoring_subnets", "ssh_subnets"),
    *("service_subnets", "telemetry_ports", "ssh_ports", "rules", "policy", "undo_after"),
)
BORROWED = (
    *("slurm_settings", "slurmdbd_port", "slurmrestd_enabled", "slurmrestd_listen"),
    *("boot_server_enabled", "boot_server_port"),
)
SERVICES = (
    *("slurmctld", "slurmd", "srun", "slurmdbd", "mariadb", "slurmrestd", "nfs", "ntp", "ptp"),
    *("dhcp", "tftp", "images"),
)
SLURM_PORTS = {"slurmctldport": "6817", "slurmdport": "6818", "srunportrange": "60001-63000"}
ANYWHERE = ["0.0.0.0/0", "::/0"]
_ACTIONS = ("accept", "drop", "reject")
# node_exporter, Telegraf, ipmi_exporter and dcgm-exporter.
_TELEMETRY = (9100, 9273, 9290, 9400)


def _sources(value: object, what: str) -> list[str]:
    items = subnets.entries(value, what)
    named = [item for item in items if str(item).strip().lower() != "any"]
    return subnets.merged(
        [*subnets.parse_subnets(named, what), *(ANYWHERE if named != items else [])]
    )


def _rule(value: object, what: str) -> list[dict[str, Any]]:
    given = parse_mapping(value, what, ("action", "from", "ports", "protocol"))
    ports = subnets.parse_ports(given.get("ports"), f"{what}.ports")
    sources = _sources(given.get("from", "any"), f"{what}.from")
    # An empty list is more often a template that found nothing than a wish for everything.
    if not sources or (
        not ports and ("ports" in given or "protocol" in given or "from" not in given)
    ):
        raise InputError(f"{what} is {value!r}. Give it ports, subnets in `from`, or both.")
    action = choose(given.get("action"), f"{what}.action", _ACTIONS)
    names = subnets.entries(given.get("protocol"), f"{what}.protocol") or ["tcp"]
    protocols = [choose(name, f"{what}.protocol", ("tcp", "udp")) for name in names]
    return [
        {"action": action, "from": sources, "protocol": protocol, "ports": ports}
        for protocol in (dict.fromkeys(protocols) if ports else [None])
    ]


def slurm_ports(settings: object) -> dict[str, list[str] | None]:
    given = {
        str(k).strip().lower(): (k, v) for k, v in parse_mapping(settings, "slurm_settings").items()
    }
    return {
        name: None if value is None else subnets.parse_ports(value, f"slurm_settings.{key}")
        for name, (key, value) in given.items()
        if name in SLURM_PORTS
    }


def _rest_ports(options: Data) -> list[str]:
    if not parse_flag(options.get("slurmrestd_enabled", False), "slurmrestd_enabled"):
        return []
    return [str(parse_listen(options.get("slurmrestd_listen", 6820))["port"])]


def _boot_ports(options: Data, host: str, groups: Groups) -> dict[str, list[str]]:
    serves = host in groups.get("boot_server", [])
    if not (serves and parse_flag(options.get("boot_server_enabled", True), "boot_server_enabled")):
        return {}
    return {"boot": subnets.parse_ports(options.get("boot_server_port", 8069), "boot_server_port")}


def undo_after(value: object) -> int:
    return undo.parse_delay(value, "firewall_undo_after", "1m")


def parse(options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
    undo_after(options.get("undo_after"))
    if not parse_flag(options.get("enabled", False), "firewall_enabled"):
        return None

    def sources(name: str, default: object = None) -> list[str]:
        return _sources(options.get(name, default), f"firewall_{name}")

    management, ssh = sources("management_subnets"), sources("ssh_subnets", "any")
    if not management or not ssh:
        name = "ssh" if management else "management"
        raise InputError(
            f"firewall_{name}_subnets is empty. Name the subnets, such as [10.0.0.0/24]."
        )
    slurm_ports(options.get("slurm_settings"))  # Refused now; read for the whole cluster later.
    what = "firewall_service_subnets"
    services = parse_mapping(options.get("service_subnets"), what, SERVICES)
    rules = enumerate(parse_list(options.get("rules"), "firewall_rules"))
    monitoring = sources("monitoring_subnets")
    addresses = options.get("addresses", {})
    return {
        "management": management,
        "fabric": sources("fabric_subnets"),
        "monitoring": monitoring,
        "monitors": {}
        if monitoring
        else {h: addresses.get(h, h) for h in groups.get("monitoring", [])},
        "address": addresses.get(host, host),
        "ssh": ssh,
        "ssh_ports": subnets.parse_ports(options.get("ssh_ports"), "firewall_ssh_ports"),
        "services": {name: _sources(value, f"{what}.{name}") for name, value in services.items()},
        "telemetry": subnets.parse_ports(
            options.get("telemetry_ports", _TELEMETRY), "firewall_telemetry_ports"
        ),
        "rules": [each for n, rule in rules for each in _rule(rule, f"firewall_rules[{n}]")],
        "policy": choose(options.get("policy"), "firewall_policy", _ACTIONS),
        "is": [
            k
            for k in ("controller", "database", "compute", "login")
            if host in groups.get(f"slurm_{k}", [])
        ],
        "slurmdbd": subnets.parse_ports(options.get("slurmdbd_port", 6819), "slurmdbd_port"),
        "slurmrestd": _rest_ports(options),
        **_boot_ports(options, host, groups),
    }
