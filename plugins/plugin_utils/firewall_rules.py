"""Decide which ports of a host are open to whom."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..module_utils import subnets
from ..module_utils.exporters.catalog import AMD
from ..module_utils.exporters.plan import gpus
from ..module_utils.firewall.options import ANYWHERE, SLURM_PORTS, slurm_ports
from ..module_utils.part import Data

Rule = dict[str, Any]

_PERFTEST = "18515-18578"
_ROCE = "4791"


def cluster_ports(settings: object, controllers: Sequence[Data]) -> dict[str, list[str]]:
    """Return Slurm's ports: those of `slurm_settings`, or else of a controller's slurm.conf."""
    running: Data = next((s["slurm"]["cluster"]["settings"] for s in controllers), {})
    given, found = slurm_ports(settings), {}
    for key, default in SLURM_PORTS.items():
        if key in given:
            # A null removes the key, and Slurm itself has no default range for srun.
            found[key] = given[key] or ([] if key == "srunportrange" else [default])
        else:
            found[key] = subnets.parse_ports(running.get(key) or default, f"slurm.conf's {key}")
    return found


def _services(
    survey: Data, slurm: Mapping[str, list[str]]
) -> Iterator[tuple[str, str, list[str], list[str]]]:
    """Yield the name, protocol, ports and default sources of each service that the host has."""
    found = survey["firewall"]
    wanted = found["wanted"]
    kinds, management = set(wanted["is"]), wanted["management"]
    # A host's name may resolve to its address on the fabric.
    cluster = [*management, *wanted["fabric"]]
    yield "ssh", "tcp", found["ssh_ports"], wanted["ssh"]
    if "controller" in kinds:
        yield "slurmctld", "tcp", slurm["slurmctldport"], management
    if "compute" in kinds:
        yield "slurmd", "tcp", slurm["slurmdport"], management
    if kinds - {"database"}:
        yield "srun", "tcp", slurm["srunportrange"], cluster
    if "database" in kinds:
        yield "slurmdbd", "tcp", wanted["slurmdbd"], management
        yield "mariadb", "tcp", ["3306"], []
    yield "slurmrestd", "tcp", wanted["slurmrestd"], management
    yield "telemetry", "tcp", *_telemetry(survey)
    if exports := _wanted(survey, "storage").get("exports"):
        clients = [client for export in exports for client in export["clients"]]
        yield "nfs", "tcp", ["2049"], clients
    if survey.get("timesync", {}).get("serves"):
        yield "ntp", "udp", ["123"], _wanted(survey, "timesync").get("allow") or cluster
    if survey.get("timesync", {}).get("ptp"):
        # The grandmaster is often a switch, with an address in no subnet of the cluster.
        yield "ptp", "udp", ["319-320"], ANYWHERE
    if "boot" in wanted:
        # A node that asks for an address has none, and nginx itself admits only known ones.
        yield "dhcp", "udp", ["67", "547"], ANYWHERE
        yield "tftp", "udp", ["69"], ANYWHERE
        yield "images", "tcp", wanted["boot"], ANYWHERE


def _telemetry(survey: Data) -> tuple[list[str], list[str]]:
    """Admit all whom the role exporters admits, since a packet must pass both tables."""
    found, exporters = survey["firewall"], _wanted(survey, "exporters")
    wanted = found["wanted"]
    monitors = [address for addresses in found["monitors"].values() for address in addresses]
    sources = wanted["monitoring"] or monitors or wanted["management"]
    also = survey["exporters"].get("allowed", exporters["allow"]) if exporters else []
    # Much else listens on this port, so it is closed only where AMD's exporter may have it.
    amd = exporters and exporters["jobs"][AMD.job] is not False and gpus(survey["hardware"], "amd")
    ports = [*wanted["telemetry"], *([AMD.port] if amd else [])]
    return subnets.parse_ports(ports, "firewall_telemetry_ports"), [*sources, *also]


def _wanted(survey: Data, role: str) -> Data:
    return survey.get(role, {}).get("wanted") or {}


def rules(survey: Data, slurm: Mapping[str, list[str]]) -> list[Rule]:
    """Return a host's rules. The first that matches a packet decides."""
    wanted = _wanted(survey, "firewall")
    if not wanted:
        return []

    def rule(
        stage: str,
        name: str,
        action: str,
        sources: Sequence[str],
        protocol: str | None = None,
        ports: Sequence[str] = (),
    ) -> Rule:
        match = {"from": subnets.merged(sources), "protocol": protocol, "ports": list(ports)}
        return {"stage": stage, "name": name, "action": action, **match}

    services = [each for each in _services(survey, slurm) if each[2]]
    refusal = "reject" if wanted["policy"] == "reject" else "drop"
    found = [{"stage": "site", "name": "firewall_rules", **each} for each in wanted["rules"]]
    closed = []
    # All are opened before any is closed, since two services may share a port.
    for name, protocol, ports, default in services:
        opened = rule(
            "open", name, "accept", wanted["services"].get(name, default), protocol, ports
        )
        found += [opened] if opened["from"] else []
        if opened["from"] != ANYWHERE:
            closed.append(rule("close", name, refusal, ANYWHERE, protocol, ports))
    found += closed
    cluster = [*wanted["management"], *wanted["fabric"]]
    # MPI listens on any port, and so does an srun without a range.
    unranged = "controller" in wanted["is"] and all(each[0] != "srun" for each in services)
    if unranged or {"compute", "login"} & set(wanted["is"]):
        found.append(rule("trust", "jobs", "accept", cluster))
    elif survey.get("rdma", {}).get("proves"):
        found.append(rule("trust", "perftest", "accept", cluster, "tcp", [_PERFTEST]))
        found.append(rule("trust", "roce", "accept", cluster, "udp", [_ROCE]))
    if wanted["policy"] != "accept":
        found.append(rule("policy", "firewall_policy", wanted["policy"], ANYWHERE))
    return found
