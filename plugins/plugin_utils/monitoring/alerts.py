"""Motley's alerts. Each has the labels pool, class and release, and says what to do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils.errors import InputError
from ...module_utils.values import suggest
from . import records, regressions
from .promql import (
    GROUP,
    HELD,
    HOSTS,
    THROTTLED,
    UP,
    labelled,
    placed,
    quote,
    retransmit_ratio,
)
from .records import ECC, XIDS, Rule, ecc_errors
from .settings import Settings

CRITICAL, WARNING, INFO = "critical", "warning", "info"
_DOCTOR = "Run the playbook doctor with --limit [host]"


def _alert(name: str, severity: str, wait: int, expr: str, summary: str, action: str) -> Rule:
    """In the texts, [name] stands for a label, whose value is printed and never evaluated."""

    def template(text: str) -> str:
        text = text.replace("[value]", "{{ $value | humanize }}")
        return text.replace("[", "{{ $labels.").replace("]", " }}")

    return {
        "alert": f"Motley{name}",
        "expr": expr,
        "for": f"{wait}s",
        "labels": {"severity": severity},
        "annotations": {"summary": template(summary), "description": template(action)},
    }


def _host(expr: str, *labels: str, held: str = f"on (host) {HELD}") -> str:
    """Keep only the host and these labels, and leave out hosts that are held for an upgrade."""
    by = ", ".join(["host", *labels])
    return f"{placed(f'max by ({by}) ({expr})')} unless {held}"


def _devices(settings: Settings) -> Iterator[Rule]:
    wait, window = settings.patience, f"{settings.window}s"
    yield _alert(
        "DeviceMissing",
        CRITICAL,
        wait,
        _host("motley_devices_expected - motley_devices_present > 0", "kind"),
        "[host] lacks [value] of its recorded devices of the kind [kind].",
        f"{_DOCTOR}. If the hardware was changed on purpose, run the playbook accept.",
    )
    yield _alert(
        "GpuXidFault",
        CRITICAL,
        0,
        _host(f'max_over_time({XIDS}{{drains="true"}}[{window}])', "address", "xid"),
        "The GPU at [address] of [host] reported Xid [xid], a fault of the card or its driver.",
        f"{_DOCTOR}. Reset the GPU or reboot, and replace the card if it comes back.",
    )
    yield _alert(
        "GpuXidApplication",
        INFO,
        0,
        _host(f'max_over_time({XIDS}{{drains="false"}}[{window}])', "address", "xid"),
        "The GPU at [address] of [host] reported Xid [xid], which a program usually causes.",
        "Look at the job that ran there. Suspect the card if it happens to different programs.",
    )
    yield _alert(
        "EccUncorrected",
        CRITICAL,
        0,
        _host(f"max_over_time({ECC}[{window}])", "device"),
        "The memory of [device] on [host] had an error that ECC could not correct.",
        "Distrust the running job's results. Reset the GPU or reboot, and replace the part if it "
        "happens again.",
    )
    grown = f"({ecc_errors(True)}) - ({ecc_errors(True, f' offset {window}')})"
    yield _alert(
        "EccCorrected",
        WARNING,
        0,
        _host(f"{grown} > {settings.corrected_errors}", "device"),
        f"ECC corrected [value] errors in the memory of [device] on [host] within {window}.",
        "Plan to replace the part, which is likely to fail.",
    )
    yield _alert(
        "GpuMemoryRepairPending",
        WARNING,
        wait,
        _host("motley_gpu_memory_repair_pending == 1", "address"),
        "The GPU at [address] of [host] waits for a reset to retire bad memory.",
        "Drain the node, and reset the GPU or reboot.",
    )
    yield _alert(
        "GpuMemoryRepairFailed",
        CRITICAL,
        wait,
        _host("motley_gpu_memory_repair_failed == 1", "address"),
        "The GPU at [address] of [host] could not retire bad memory.",
        "Drain the node, and replace the card.",
    )
    yield _alert(
        "GpuThrottled",
        WARNING,
        wait,
        _host(f"avg_over_time({THROTTLED}[{window}]) > 0.25", "address", "reason"),
        "The GPU at [address] of [host] is slowed down by [reason].",
        "Check the node's fans, airflow and power supplies.",
    )
    yield _alert(
        "CpuThrottled",
        WARNING,
        wait,
        _host(f"rate(node_cpu_package_throttles_total[{window}]) > 1"),
        "A CPU of [host] slows down for heat [value] times a second.",
        "Check the node's fans, airflow and heat sinks.",
    )


def _links(settings: Settings) -> Iterator[Rule]:
    wait, window = settings.patience, f"{settings.window}s"
    yield _alert(
        "PcieLinkNarrow",
        WARNING,
        wait,
        _host("motley_pcie_link_width < motley_pcie_link_width_expected", "address"),
        "The PCIe link of [address] on [host] has [value] lanes, fewer than it can have.",
        f"{_DOCTOR}, and reseat the card or its riser.",
    )
    yield _alert(
        "NvlinkDown",
        WARNING,
        wait,
        _host("motley_gpu_nvlinks_expected - motley_gpu_nvlinks_up > 0", "address"),
        "The GPU at [address] of [host] has lost [value] of its NVLinks.",
        f"{_DOCTOR}. Reboot the node, and have its board serviced if the links stay down.",
    )
    yield _alert(
        "FabricLinkDown",
        CRITICAL,
        wait,
        _host("motley_fabric_link_up == 0", "device", "port"),
        "Port [port] of [device] on [host] is down.",
        f"{_DOCTOR}, and check the cable, the switch's port and the subnet manager.",
    )
    slow = "motley_fabric_link_rate_bytes < motley_fabric_link_rate_bytes_expected"
    downed = f"increase(node_infiniband_link_downed_total[{window}]) > 1.5"
    causes = (labelled(slow, "cause", "slowed"), labelled(downed, "cause", "flapping"))
    yield _alert(
        "FabricLinkDegraded",
        WARNING,
        wait,
        _host(
            f"({' or '.join(causes)}) and on (host, device, port) motley_fabric_link_up == 1",
            *("device", "port", "cause"),
        ),
        "Port [port] of [device] on [host] is [cause].",
        f"{_DOCTOR}, and reseat or replace the cable.",
    )
    yield _alert(
        "TcpRetransmits",
        WARNING,
        wait,
        _host(f"100 * {retransmit_ratio(window)} > {100 * settings.retransmits:g}"),
        "[host] sends [value]% of its TCP segments again.",
        f"{_DOCTOR}, and look for an MTU mismatch, a bad cable or a congested uplink.",
    )
    # Where chrony cannot say, Prometheus' own clock judges. A sample is as late as its scrape.
    ahead = "(node_time_seconds - timestamp(node_time_seconds))"
    limit = f"{settings.clock_offset:g}"
    offsets = (
        f"abs(motley_clock_offset_seconds) > {limit}",
        f"-{ahead} > {limit}",
        f"{ahead} - scrape_duration_seconds > {limit}",
    )
    yield _alert(
        "ClockOffset",
        WARNING,
        wait,
        _host(" or ".join(offsets)),
        "The clock of [host] is off by [value]s.",
        "See 'chronyc tracking' there, or on the monitoring host if all hosts have this alert. "
        "munge refuses credentials at five minutes.",
    )


def _watchers(settings: Settings) -> Iterator[Rule]:
    wait = settings.patience
    yield _alert(
        "HealthDrained",
        WARNING,
        0,
        _host("motley_health_drained == 1"),
        "The health check has taken [host] out of service.",
        f"{_DOCTOR}. The node returns by itself once it has been healthy for a while.",
    )
    yield _alert(
        "HealthSuspended",
        CRITICAL,
        0,
        _host("motley_health_suspended == 1"),
        "[host] fails its health check but stays in service, since so many nodes fail at once.",
        "Run the playbook doctor, and look for what these nodes share, or for a faulty check.",
    )
    yield _alert(
        "ThermalCapped",
        WARNING,
        wait,
        _host("motley_thermal_capped == 1", "what"),
        "[host] is hot, and Motley has capped its [what].",
        "Check the room's cooling and the node's fans. The cap is lifted when it has cooled.",
    )
    yield _alert(
        "ThermalDrained",
        CRITICAL,
        0,
        _host("motley_thermal_drained == 1"),
        "[host] is so hot that Motley has taken it out of service.",
        "Check the room's cooling and the node's fans now.",
    )
    # A little longer than it sleeps, since its exporters may start after slurmd.
    asleep = f"max_over_time(motley_node_asleep[{4 * settings.interval}s])"
    yield _alert(
        "TargetDown",
        CRITICAL,
        wait,
        _host(f"max by (host, job) ({UP}) == 0", "job", held=f"on (host) ({HELD} or {asleep})"),
        "Prometheus cannot scrape the job [job] on [host].",
        "See the error on Prometheus' page of targets, and check the host, the exporter's unit "
        "and the firewall.",
    )
    # By the host's own clock, which set the expiry. A dead `fleet` cannot vouch for a hold.
    expiry = "max by (host, writer) (motley_textfile_expiry_timestamp_seconds)"
    late = f"max by (host) (node_time_seconds) - on (host) group_right () {expiry} > 0"
    others = 'motley_textfile_expiry_timestamp_seconds{writer!="fleet"}'
    yield _alert(
        "TextfileStale",
        WARNING,
        wait,
        _host(late, "writer", held=f"on (host, writer) ({others} and on (host) {HELD})"),
        "The writer [writer] on [host] has stopped, so its metrics and alerts are out of date.",
        "See 'systemctl status motley-*' there, and whether /var/lib is full.",
    )
    yield _alert(
        "TextfileBroken",
        WARNING,
        wait,
        _host("node_textfile_scrape_error == 1"),
        "Node exporter on [host] cannot read one of its text files.",
        "'journalctl -u motley-node-exporter' names it. Make it valid and readable, or remove it.",
    )
    yield _alert(
        "ReadingFailed",
        WARNING,
        wait,
        _host("motley_reading_ok == 0", "reading"),
        "The reading [reading] fails on [host], so the alerts that need it cannot fire.",
        f"{_DOCTOR}, and see 'journalctl -u motley-node-metrics' there.",
    )
    yield _alert(
        "SchedulerDown",
        CRITICAL,
        wait,
        _host(
            f"{labelled('motley_slurm_up == 0', 'scheduler', 'Slurm')} or "
            f"{labelled('motley_kubernetes_up == 0', 'scheduler', 'Kubernetes')}",
            "scheduler",
        ),
        "[scheduler] does not answer on [host].",
        "See 'scontrol ping' or 'kubectl get --raw /readyz' there.",
    )
    yield _alert(
        "FleetMetricsMissing",
        WARNING,
        wait,
        f'count by ({GROUP}) ({HOSTS}{{release!="none"}}) unless on () motley_node_release_info',
        "Nothing reports the fleet's state, so the alerts on headroom and rollouts cannot fire.",
        "Check the state host and its exporters, or run the playbook site.",
    )
    nothing = _unplaced(f"absent({HOSTS})")
    yield _alert(
        "NoTargets",
        CRITICAL,
        wait,
        nothing,
        "Prometheus has none of the cluster's targets.",
        "Run the playbook site, and see that Prometheus can read monitoring_targets_dir.",
    )
    failures = {
        "evaluate rules": "prometheus_rule_evaluation_failures_total",
        "reach Alertmanager": "prometheus_notifications_errors_total",
        "send notifications": "alertmanager_notifications_failed_total",
    }
    recent = f'{{class="monitoring"}}[{settings.window}s]'
    failing = " or ".join(
        labelled(f"increase({name}{recent}) > 0", "task", task) for task, name in failures.items()
    )
    yield _alert(
        "MonitoringFailing",
        WARNING,
        wait,
        f"max by (host, {GROUP}, task) ({failing})",
        "[host] has failed to [task].",
        "See 'journalctl -u motley-prometheus -u motley-alertmanager' there.",
    )


def _unplaced(expr: str) -> str:
    for name in GROUP.split(", "):
        expr = labelled(expr, name, "none")
    return expr


def _suppliers(low: str) -> str:
    """Repeat a workload's series for each class and release on which it can run."""
    slots = f"group by (workload, {GROUP}) (motley_workload_slots)"
    return f"{slots} * on (workload) group_left () ({low}) or on (workload) {_unplaced(low)}"


def _fleet(settings: Settings) -> Iterator[Rule]:
    wait, spare = settings.patience, "min by (workload) (motley_workload_headroom{{{}}})"
    named = {quote(name): count for name, count in settings.headroom_of.items()}
    wants = {f"workload={name}": count for name, count in named.items()}
    wants[", ".join(f"workload!={name}" for name in named)] = settings.headroom
    yield _alert(
        "HeadroomLow",
        WARNING,
        wait,
        _suppliers(" or ".join(f"{spare.format(k)} >= 0 < {m}" for k, m in wants.items())),
        "The workload [workload] can lose only [value] more nodes.",
        "Bring drained nodes back or add some. The playbook report shows which are eligible.",
    )
    yield _alert(
        "WorkloadShort",
        CRITICAL,
        wait,
        _suppliers(f"{spare.format('')} < 0"),
        "The nodes in service cannot hold the replicas of the workload [workload].",
        "Bring drained nodes back or add some. The playbook doctor says why each is out.",
    )
    # A release that was given up keeps its result, and is no news after a day.
    gate = f"min by ({GROUP}, workload, gate) ({{}}) == 0"
    old = gate.format("max_over_time(motley_gate_passed[1h] offset 1d)")
    yield _alert(
        "GateFailed",
        WARNING,
        0,
        f"{gate.format('motley_gate_passed')} unless "
        f"({old} unless on (class, release) motley_node_release_info)",
        "The release [release] failed the gate [gate] on the class [class].",
        "The playbook report has the evidence. Mend the release or the node, and run qualify.",
    )
    nodes = f"sum by ({GROUP}) (max by ({GROUP}, state) (motley_rollout_nodes{{{{state=~{{}}}}}}))"
    # A run that was killed is no longer active, yet its nodes are still held.
    busy = nodes.format('"held|waiting|checking|changing|restoring"')
    pending = nodes.format('"pending"')
    quiet = f"time() - max(motley_rollout_last_event_timestamp_seconds) > {settings.stalled_after}"
    yield _alert(
        "RolloutStalled",
        WARNING,
        wait,
        f"({busy} > 0 or ({pending} > 0 and on () motley_rollout_active == 1)) and on () ({quiet})",
        "A rollout has made no progress for long, with [value] nodes of [class] in it.",
        "The playbook report says what it waits for. Run upgrade again if it has died, or cancel.",
    )
    yield _alert(
        "RolloutStranded",
        CRITICAL,
        wait,
        f'max by ({GROUP}, state) (motley_rollout_nodes{{state=~"stranded|lost"}}) > 0',
        "A rollout has left [value] nodes of [class] [state], and out of service.",
        "The playbook report names them. Mend them, and run upgrade again.",
    )


def groups(settings: Settings) -> list[dict[str, Any]]:
    """A group's rules run in order, so each alert sees the records of the same moment."""
    sections = (_devices, _links, _watchers, _fleet)
    rules = [*records.rules(settings), *(rule for each in sections for rule in each(settings))]
    compared = []
    for each in regressions.every(settings):
        alert = _alert(
            "ReleaseWorse",
            WARNING,
            settings.patience,
            regressions.is_worse(each),
            "On [class], [release] does worse than [previous]: [comparison] is [value].",
            "Compare them on the dashboard of the class. To go back, upgrade to [previous].",
        )
        alert["labels"]["comparison"] = each.name
        compared += [*regressions.records(each), alert]
    names = {rule["alert"] for rule in (*rules, *compared) if "alert" in rule}
    for name in settings.disabled:
        if name not in names:
            raise InputError(
                f"monitoring_disabled_alerts has {name!r}, which is none of Motley's alerts."
                f"{suggest(name, names) or ' Remove it.'}"
            )
    return [
        {
            "name": name,
            "interval": f"{settings.interval}s",
            "rules": [rule for rule in listed if rule.get("alert") not in settings.disabled],
        }
        # Apart, so that a slow query of the site's delays no other alert.
        for name, listed in (("motley", rules), ("motley-releases", compared))
    ]
