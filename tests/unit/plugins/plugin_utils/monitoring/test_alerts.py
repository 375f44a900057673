"""Every alert, by `promtool test rules`. A sample is a minute, and states must last two."""

import json
import re
from typing import NamedTuple

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.monitoring import (
    alerts,
    plan,
    settings,
)

from tests.support import prometheus

ODD = 'a "b" \\ \n {{ c }} `d` é 😀'
VARIABLES = {
    "monitoring_interval": "1m",
    "monitoring_alert_for": "2m",
    "monitoring_alert_window": "5m",
    "monitoring_rollout_stalled_after": "5m",
    "monitoring_headroom": {"default": 1, ODD: 3},
    "motley_comparisons": {
        "speed": {"query": "job_speed # in steps a second", "better": "higher"},
        "averaged": {"query": "avg_over_time(job_rate[10m])", "better": "higher"},
        "latency": {
            "query": f"job_latency{{\n  note!={json.dumps(ODD, ensure_ascii=False)}}}",
            "better": "lower",
            "tolerance": "50%",
            "margin": 5,
            "pools": [ODD],
        },
        "heat": {"query": "DCGM_FI_DEV_GPU_TEMP", "better": "lower"},
    },
}
GROUPS = alerts.groups(settings.parse(VARIABLES))
RULES = {rule["alert"]: rule for group in GROUPS for rule in group["rules"] if "alert" in rule}
GROUP = {"pool": "p", "class": "c", "release": "old"}
NOWHERE = dict.fromkeys(GROUP, "none")
NEW = {"release": "new"}


def fleet(metric, values, **labels):
    given = {**GROUP, **labels}.items()
    inside = ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in given if v)
    return {"series": f"{metric}{{{inside}}}", "values": values}


def node(metric, values, host="a", **labels):
    return fleet(metric, values, host=host, **{"job": "node", **labels})


def up(*hosts, **labels):
    return [node("up", "1x20", host, **labels) for host in hosts]


def upgraded(host="a"):
    """The host is on the new release from minute 8."""
    return [node("up", "1x7 stale", host), node("up", "_x8 1x12", host, **NEW)]


def of(value=1, **labels):
    return {**GROUP, **labels}, value


def on(value=1, host="a", **labels):
    return of(value, host=host, **labels)


class Case(NamedTuple):
    alert: str
    series: list
    firing: dict  # By minute.


def state(alert, metric, good, bad, *beside, value=1, at_once=False, **labels):
    """The state is bad from minute 3 to 9."""
    values = f"{good}x2 {bad}x6 {good}x10"
    early = [on(value, **labels)] if at_once else []
    firing = {2: [], 3: early, 6: [on(value, **labels)], 10: []}
    others = [node(name, f"{level}x20", **labels) for name, level in beside]
    return Case(alert, [*up("a"), node(metric, values, **labels), *others], firing)


def versus(metric, old, new, *more, **labels):
    """The hosts a and b are on the old release, and c on the new."""
    return [
        *up("a", "b", **labels),
        *up("c", **NEW, **labels),
        *(node(metric, old, host, **labels) for host in "ab"),
        node(metric, new, "c", **NEW, **labels),
        fleet("motley_release_previous_info", "1x20", previous="old", **NEW, **labels),
        *more,
    ]


def worse(comparison, value, **labels):
    return [of(value, comparison=comparison, previous="old", **NEW, **labels)]


GPU = {"address": "0000:1b:00.0"}
XID = {**GPU, "xid": "79"}
PORT = {"device": "mlx5_0", "port": "1"}
GATE = {"workload": "none", "gate": "cuda"}
READS = node("motley_reading_ok", "1x20", reading="xids")
CLOCK = node("node_time_seconds", "0+60x20")
EXPIRY = "motley_textfile_expiry_timestamp_seconds"
EVENT = "motley_rollout_last_event_timestamp_seconds"
ECC = "motley_gpu_ecc_errors_total"
MISSING = [node("motley_devices_expected", "8x20"), node("motley_devices_present", "7x20")]


def held(values, host="a", purpose="upgrade", **labels):
    return node("motley_node_held", values, host, purpose=purpose, **labels)


def xids(values, drains="true", **labels):
    return node("motley_xid_errors_total", values, drains=drains, **XID, **labels)


CASES = {
    "a GPU leaves the bus": state(
        "DeviceMissing", "motley_devices_present", 8, 6, ("motley_devices_expected", 8),
        value=2, kind="gpu",
    ),
    "a pool's name is only text": Case(
        "DeviceMissing",
        [
            *up("a", pool=ODD, **{"class": ODD}),
            node("motley_devices_expected", "8x20", kind=ODD, pool=ODD, **{"class": ODD}),
            node("motley_devices_present", "7x20", kind=ODD, pool=ODD, **{"class": ODD}),
        ],
        {3: [on(kind=ODD, pool=ODD, **{"class": ODD})]},
    ),
    "a node held for an upgrade is silent until it is back": Case(
        "DeviceMissing",
        [*up("a"), *({**s, "series": s["series"].replace("{", '{kind="gpu", ')} for s in MISSING),
         held("1x7 stale")],
        {7: [], 11: [], 15: [on(kind="gpu")]},
    ),
    "another hold silences nothing": Case(
        "HealthDrained",
        [*up("a"), node("motley_health_drained", "1x20"), held("1x20", purpose="health")],
        {3: [on()]},
    ),
    "a fault that outlasts an upgrade has the new release, once": Case(
        "HealthDrained",
        # Without stale markers, as after a restart of Prometheus.
        [
            node("up", "1x7"), node("up", "_x8 1x12", **NEW),
            node("motley_health_drained", "1x7"), node("motley_health_drained", "_x8 1x12", **NEW),
        ],
        {7: [on()], 9: [on(**NEW)]},
    ),
    "an Xid's counter is born at 1, and later grows": Case(
        "GpuXidFault",
        [*up("a"), READS, xids("_x2 1x9 2x8")],
        {1: [], 2: [on(**XID)], 6: [on(**XID)], 9: [], 12: [on(2, **XID)], 19: []},
    ),
    "an old Xid is no news on a new release, and the next one is": Case(
        "GpuXidFault",
        [*upgraded(), xids("1x7 stale"), xids("_x8 1x4 2x7", **NEW)],
        {7: [], 8: [], 12: [], 13: [on(2, **XID, **NEW)]},
    ),
    "an Xid at the very change of release": Case(
        "GpuXidFault",
        [*upgraded(), xids("1x7 stale"), xids("_x8 2x12", **NEW)],
        {7: [], 9: [on(2, **XID, **NEW)]},
    ),
    "an old Xid is no news after a gap in the scrapes": Case(
        "GpuXidFault", [*up("a"), xids("1x2 stale _x9 1x7")], {13: [], 15: []}
    ),
    "the same Xid again after a reboot": Case(
        "GpuXidFault", [*up("a"), READS, xids("1x6 stale _ 1x10")], {8: [], 9: [on(**XID)]}
    ),
    "a program's Xid is no fault": Case("GpuXidFault", [*up("a"), xids("_ 1x9", "false")], {2: []}),
    "a program's Xid": Case(
        "GpuXidApplication", [*up("a"), xids("_x2 1x9", "false")], {1: [], 2: [on(**XID)]}
    ),
    "uncorrected errors of a GPU and of memory": Case(
        "EccUncorrected",
        [
            *up("a"),
            node(ECC, "0x2 1x6 0 0 1x8", type="uncorrected", **GPU),
            node(ECC, "0+9x20", type="corrected", **GPU),
            node("node_edac_uncorrectable_errors_total", "0x15 3x4", controller="0"),
        ],
        {
            2: [], 3: [on(device=GPU["address"])], 11: [], 12: [on(device=GPU["address"])],
            19: [on(3, device="mc0")],
        },
    ),
    "corrected errors are counted across an upgrade": Case(
        "EccCorrected",
        [
            *upgraded(),
            node(ECC, "5000+10x7 stale", type="corrected", **GPU),
            node(ECC, "_x8 5080 7040x11", type="corrected", **GPU, **NEW),
        ],
        {7: [], 8: [], 9: [on("2k", device=GPU["address"], **NEW)], 15: []},
    ),
    "a repair waits": state(
        "GpuMemoryRepairPending", "motley_gpu_memory_repair_pending", 0, 1, **GPU
    ),
    "a repair fails": state(
        "GpuMemoryRepairFailed", "motley_gpu_memory_repair_failed", 0, 1, **GPU
    ),
    "a GPU is throttled on and off, beside its usual power cap": Case(
        "GpuThrottled",
        [
            *up("a"),
            node("motley_gpu_throttled", "0x5 1 0 1 1 0 1 0x9", reason="hw_slowdown", **GPU),
            node("motley_gpu_throttled", "1x20", reason="sw_power_cap", **GPU),
        ],
        {7: [], 11: [on(reason="hw_slowdown", **GPU)], 18: []},
    ),
    "a CPU is throttled": Case(
        "CpuThrottled",
        [*up("a"), node("node_cpu_package_throttles_total", "0+1x5 600+600x14", package="0")],
        {5: [], 15: [on(10)]},
    ),
    "a PCIe link narrows": state(
        "PcieLinkNarrow", "motley_pcie_link_width", 16, 8, ("motley_pcie_link_width_expected", 16),
        value=8, **GPU,
    ),
    "an NVLink fails": state(
        "NvlinkDown", "motley_gpu_nvlinks_up", 18, 17, ("motley_gpu_nvlinks_expected", 18), **GPU
    ),
    "a port goes down": state("FabricLinkDown", "motley_fabric_link_up", 1, 0, **PORT),
    "a port comes back slower": Case(
        "FabricLinkDegraded",
        [
            *up("a"),
            node("motley_fabric_link_rate_bytes", "50e9x7 25e9x12", **PORT),
            node("motley_fabric_link_rate_bytes_expected", "50e9x20", **PORT),
            node("motley_fabric_link_up", "1x20", **PORT),
        ],
        {7: [], 11: [on(cause="slowed", **PORT)]},
    ),
    "a port flaps": Case(
        "FabricLinkDegraded",
        [
            *up("a"),
            node("node_infiniband_link_downed_total", "0x5 1x7 2+1x6", **PORT),
            node("motley_fabric_link_up", "1x20", **PORT),
        ],
        {9: [], 19: [on(cause="flapping", **PORT)]},
    ),
    "retransmits, on a busy host and an idle one": Case(
        "TcpRetransmits",
        [
            *up("a", "b"),
            node("node_netstat_Tcp_OutSegs", "0+6000x20"),
            node("node_netstat_Tcp_RetransSegs", "0+60x5 600+300x14"),
            node("node_netstat_Tcp_OutSegs", "0+6x20", "b"),
            node("node_netstat_Tcp_RetransSegs", "0+3x20", "b"),
        ],
        {5: [], 15: [on(5)]},
    ),
    "chrony reports an offset": state(
        "ClockOffset", "motley_clock_offset_seconds", 0.4, -2, value=2
    ),
    "clocks ahead and behind, and a slow scrape": Case(
        "ClockOffset",
        [
            *up("a", "b", "c"),
            node("node_time_seconds", "3+60x20"), node("scrape_duration_seconds", "0x20"),
            node("node_time_seconds", "-4+60x20", "b"),
            node("scrape_duration_seconds", "0x20", "b"),
            node("node_time_seconds", "3+60x20", "c"), node("scrape_duration_seconds", "3x20", "c"),
        ],
        {3: [on(3), on(4, "b")]},
    ),
    "health drains": state("HealthDrained", "motley_health_drained", 0, 1, at_once=True),
    "health holds back": state("HealthSuspended", "motley_health_suspended", 0, 1, at_once=True),
    "heat caps": state("ThermalCapped", "motley_thermal_capped", 0, 1, what="gpu"),
    "heat drains": state("ThermalDrained", "motley_thermal_drained", 0, 1, at_once=True),
    "an exporter stops": Case(
        "TargetDown",
        [*up("a"), node("up", "1x2 0x6 1x10", job="dcgm"), node("up", "0x20", job="theirs")],
        {4: [], 5: [on(job="dcgm")], 10: []},
    ),
    "a node sleeps, and its exporter does not come back with it": Case(
        "TargetDown",
        [node("up", "1x2 0x20"), node("motley_node_asleep", "_x2 1x6")],
        {5: [], 8: [], 18: [on(job="node")]},
    ),
    "a target's last scrape on its old release failed": Case(
        "TargetDown", [node("up", "1x6 0"), node("up", "_x8 1x12", **NEW)], {10: [], 12: []}
    ),
    "a writer dies": Case(
        "TextfileStale",
        [*up("a"), CLOCK, node(EXPIRY, "120+60x3 300x16", writer="node")],
        {7: [], 8: [on(writer="node")]},
    ),
    "a clock that is behind makes no file stale": Case(
        "TextfileStale",
        [
            *up("a"), node("node_time_seconds", "-900+60x20"),
            node(EXPIRY, "-780+60x20", writer="node"),
        ],
        {8: []},
    ),
    "a dead writer cannot hold its own host": Case(
        "TextfileStale",
        [
            *up("a"), CLOCK, held("1x20"),
            *(node(EXPIRY, "0x20", writer=name) for name in ("fleet", "gpu")),
        ],
        {8: [on(writer="fleet")]},
    ),
    "a file cannot be read": state("TextfileBroken", "node_textfile_scrape_error", 0, 1),
    "a tool hangs": state("ReadingFailed", "motley_reading_ok", 1, 0, reading="nvidia-smi"),
    "the schedulers stop": Case(
        "SchedulerDown",
        [*up("a"), node("motley_slurm_up", "1x2 0x9"), node("motley_kubernetes_up", "1x5 0x9")],
        {
            2: [], 5: [on(scheduler="Slurm")],
            9: [on(scheduler="Slurm"), on(scheduler="Kubernetes")],
        },
    ),
    "the fleet's metrics end": Case(
        "FleetMetricsMissing",
        [*up("a"), *up("ctl", **NOWHERE), node("motley_node_release_info", "1x2 stale")],
        {2: [], 6: [of()]},
    ),
    "the targets end": Case("NoTargets", [node("up", "1x2 stale")], {2: [], 6: [of(**NOWHERE)]}),
    "notifications fail": Case(
        "MonitoringFailing",
        [node("alertmanager_notifications_failed_total", "4x5 5+1x9", **{"class": "monitoring"})],
        {5: [], 9: [on(task="send notifications", **{"class": "monitoring"})]},
    ),
    "headroom falls below M": Case(
        "HeadroomLow",
        [
            node("motley_workload_headroom", "1x2 0x6 -1x9", workload="train", **NOWHERE),
            node("motley_workload_headroom", "3x6 2x13", workload=ODD, **NOWHERE),
            node("motley_workload_slots", "4x20", workload="train"),
            node("motley_workload_slots", "4x20", workload="train", **NEW),
            node("motley_workload_slots", "4x20", workload=ODD),
        ],
        {
            2: [], 6: [of(0, workload="train"), of(0, workload="train", **NEW)],
            12: [of(2, workload=ODD)],
        },
    ),
    "no node at all can run a workload": Case(
        "WorkloadShort",
        [node("motley_workload_headroom", "0x2 -1x9", workload="train", **NOWHERE)],
        {2: [], 6: [of(workload="train", **NOWHERE)]},
    ),
    "a gate fails": Case(
        "GateFailed", [node("motley_gate_passed", "1x2 0x6 1x9", **GATE)],
        {2: [], 3: [of(**GATE)], 10: []},
    ),
    "a rollout waits, and then moves": Case(
        "RolloutStalled",
        [
            node("motley_rollout_active", "1x20"), node(EVENT, "0x11 720x8"),
            node("motley_rollout_nodes", "3x20", state="pending"),
        ],
        {5: [], 9: [of(3)], 12: []},
    ),
    "a rollout was killed with a node held": Case(
        "RolloutStalled",
        [
            node("motley_rollout_active", "0x20"), node(EVENT, "0x20"),
            node("motley_rollout_nodes", "1x11 stale", state="changing"),
            node("motley_rollout_nodes", "3x20", state="pending"),
            node("motley_rollout_nodes", "2x20", state="passed"),
        ],
        {9: [of()], 13: []},
    ),
    "a node is stranded": Case(
        "RolloutStranded",
        [
            node("motley_rollout_nodes", "_x3 1x9", state="stranded"),
            node("motley_rollout_nodes", "2x20", state="restored"),
        ],
        {2: [], 6: [of(state="stranded")]},
    ),
    "a release is slower on one class alone": Case(
        "ReleaseWorse",
        [
            *versus("job_speed", "100x20", "91x4 80x15"),
            *(
                {**each, "series": re.sub(r'host="(.)"', r'host="\1\1"', each["series"])}
                for each in versus("job_speed", "10x20", "10x20", **{"class": "slow"})
            ),
        ],
        {4: [], 8: worse("speed", 80)},
    ),
    "a held canary is not compared": Case(
        "ReleaseWorse", versus("job_speed", "100x20", "0x20", held("1x20", "c", **NEW)), {8: []}
    ),
    "NaN does not spoil a host's value": Case(
        "ReleaseWorse",
        versus("job_speed", "100x20", "80x20", node("job_speed", "_ _ _ NaN", "c", n="1", **NEW)),
        {3: worse("speed", 80)},
    ),
    "the last old node has moved, and its samples are not the new release's": Case(
        "ReleaseWorse",
        [
            *upgraded(),
            node("job_rate", "100x7 stale"), node("job_rate", "_x8 85x12", **NEW),
            fleet("motley_release_previous_info", "_x8 1x12", previous="old", **NEW),
        ],
        {9: [], 10: worse("averaged", 85), 19: worse("averaged", 85)},
    ),
    "a comparison's tolerance and margin, in a pool with an odd name": Case(
        "ReleaseWorse",
        versus("job_latency", "10x20", "20x4 21x15", pool=ODD),
        {4: [], 8: worse("latency", 21, pool=ODD)},
    ),
    "a comparison for another pool": Case(
        "ReleaseWorse", versus("job_latency", "10x20", "99x20"), {8: []}
    ),
    "DCGM's blank markers are no values": Case(
        "ReleaseWorse",
        versus("DCGM_FI_DEV_GPU_TEMP", "60x20", "1.4e16x3 2147483634x3 9.2e18x3 80x8"),
        {3: [], 7: [], 11: [], 15: worse("heat", 80)},
    ),
    "the new release is unhealthy": Case(
        "ReleaseWorse",
        versus("motley_health_ok", "1x20", "1x4 0x15"),
        {4: [], 8: worse("health_faults", 1)},
    ),
    "both releases are unhealthy": Case(
        "ReleaseWorse", versus("motley_health_ok", "0x20", "0x20"), {8: []}
    ),
    "the new release has Xids": Case(
        "ReleaseWorse",
        [
            *(
                {**each, "series": each["series"].replace("_ok{", '_ok{reading="xids", ')}
                for each in versus("motley_reading_ok", "1x20", "1x20")
            ),
            xids("_x5 1x15", host="c", **NEW),
        ],
        {4: [], 8: worse("xids", 1)},
    ),
    "the new release is throttled": Case(
        "ReleaseWorse",
        versus("motley_gpu_throttled", "0x20", "0x4 1x15"),
        {4: [], 12: worse("gpu_throttling", 1)},
    ),
    "the new release retransmits": Case(
        "ReleaseWorse",
        [
            *versus("node_netstat_Tcp_RetransSegs", "0+6x20", "0+6x4 84+60x15"),
            *(node("node_netstat_Tcp_OutSegs", "0+6000x20", host) for host in "ab"),
            node("node_netstat_Tcp_OutSegs", "0+6000x20", "c", **NEW),
        ],
        {4: [], 15: worse("tcp_retransmits", "10m")},
    ),
}  # fmt: skip


def expected(rule, labels, value):
    """A template that names a label which the alert lacks is a KeyError here."""

    def filled(text):
        text = text.replace("{{ $value | humanize }}", str(value))
        return re.sub(r"\{\{ \$labels\.(\w+) \}\}", lambda found: labels[found[1]], text)

    return {
        "exp_labels": {"severity": rule["labels"]["severity"], **labels},
        "exp_annotations": {key: filled(text) for key, text in rule["annotations"].items()},
    }


def promtool(directory, groups, cases, interval="1m"):
    tests = [
        {
            "name": name,
            "interval": interval,
            "input_series": case.series,
            "alert_rule_test": [
                {
                    "alertname": f"Motley{case.alert}",
                    "eval_time": f"{minute}m",
                    "exp_alerts": [
                        expected(RULES[f"Motley{case.alert}"], *each) for each in firing
                    ],
                }
                for minute, firing in case.firing.items()
            ],
        }
        for name, case in cases.items()
    ]
    document = {
        "rule_files": ["rules.yml"],
        "evaluation_interval": interval,
        "group_eval_order": [group["name"] for group in groups],
        "tests": tests,
    }
    (directory / "rules.yml").write_text(plan.dump({"groups": groups}))
    (directory / "tests.yml").write_text(plan.dump(document))
    return prometheus.run("promtool", "test", "rules", directory / "tests.yml")


def test_the_cases(tmp_path):
    """In one run, since promtool is slow to start. It names each case that fails."""
    code, said = promtool(tmp_path, GROUPS, CASES)
    assert code == 0, said


def test_a_wrong_expectation_fails(tmp_path):
    case = CASES["health drains"]._replace(firing={3: []})
    code, said = promtool(tmp_path, GROUPS, {"wrong": case})
    assert code
    assert "MotleyHealthDrained" in said


def test_a_release_that_was_given_up_is_forgotten_after_a_day(tmp_path):
    series = [
        *(node("motley_gate_passed", "0x30", release=name, **GATE) for name in ("old", "new")),
        node("motley_node_release_info", "1x30"),
    ]
    firing = {23 * 60: [of(**GATE), of(**GATE, **NEW)], 25 * 60: [of(**GATE)]}
    groups = [{"name": "gates", "rules": [RULES["MotleyGateFailed"]]}]
    code, said = promtool(tmp_path, groups, {"day": Case("GateFailed", series, firing)}, "1h")
    assert code == 0, said


@pytest.mark.parametrize("name", RULES)
def test_each_alert_is_shown_firing_and_not(name):
    shown = [
        firing
        for case in CASES.values()
        if f"Motley{case.alert}" == name
        for firing in case.firing.values()
    ]
    assert {bool(firing) for firing in shown} == {True, False}
    assert all(labels.keys() >= GROUP.keys() for firing in shown for labels, _ in firing)


def test_each_comparison_is_shown_firing():
    shown = {
        labels.get("comparison")
        for case in CASES.values()
        for firing in case.firing.values()
        for labels, _ in firing
    }
    assert {rule["labels"]["comparison"] for rule in GROUPS[1]["rules"]} == shown - {None}


def test_the_manual_lists_each_alert(request):
    text = (request.config.rootpath / "docs/monitoring.md").read_text()
    assert [name for name in RULES if f"`{name.removeprefix('Motley')}`" not in text] == []


def test_an_alert_can_be_left_out():
    given = settings.parse({"monitoring_disabled_alerts": "MotleyClockOffset"})
    left = {rule.get("alert") for group in alerts.groups(given) for rule in group["rules"]}
    assert RULES.keys() - left == {"MotleyClockOffset"}
    with pytest.raises(InputError, match="Did you mean 'MotleyClockOffset'"):
        alerts.groups(given._replace(disabled=["ClockOffset"]))
