import json
import shlex

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.doctor import fixes, options, report
from ansible_collections.motley.cluster.plugins.plugin_utils.doctor.findings import FAULTS

from tests.support.doctor import NODES, SERVING, diagnosed, port
from tests.support.doctor_faults import ON_NODES, ON_THE_CLUSTER

DOWN = port(state="DOWN", physical="Polling")
NIC = {"address": "0000:09:00.0", "pci_id": "15b3:101b", "driver": "mlx5_core", "rdma": True}
CABLED = {f"{node}|bus|nics": [NIC] for node in NODES} | {
    f"ledger|nodes|{node}|record|hardware|nics": [{**NIC, "speed_mbps": 200000}] for node in NODES
}
POOLED = {f"variables|{node}": {"motley_pool": "p"} for node in NODES}
OUT = {**SERVING, "state": "IDLE+DRAIN", "in_service": False, "drained": True}
CRASH = {"n1|boot|orderly": False}
LIVE_LOCK = {"ledger|lock": {"holder": "upgrade, by me", "seconds_left": 9, "generation": 3}}
MIDWAY = {"ledger|nodes|n1|step": {"state": "changing"}, "n1|software|nvidia|loaded": None}
FILE = {"path": "/dev/kfd", "mode": 0o600, "gid": 0, "due_mode": 0o660, "due_gid": 44}
FULL = {"path": "/s", "mount": "/", "lacks": "space", "size": 2**30, "free": 0, "inodes": 9}
MOUNT = {
    "path": "/my home",
    "source": "nas:/h",
    "kind": "nfs4",
    "why": "no answer",
    "in_fstab": True,
}


def event(sensor, what, time=10**9):
    return {"n1|boot|events": [{"time": time, "sensor": sensor, "event": what}]}


def held(purpose):
    return {"states|slurm|n1": {**OUT, "held_for": purpose, "reason": f"motley: {purpose}: why"}}


# The changes to a healthy cluster, the one finding, and a part of its text.
FINDINGS = {
    "another key": (
        {"n1|munge|key": "x", "refusals|n1": "Invalid credential"},
        "critical munge-key n1",
        "ansible-playbook -i 'my hosts' motley.cluster.site --limit n1",
    ),
    "a key that munged has yet to read": (
        {"n1|munge|key": "x", "n1|munge|stale": True},
        "warning munge-key n1",
        "still has the old key",
    ),
    "munged kept a wrong key": (
        {"n1|munge|stale": True, "refusals|n1": "Invalid credential"},
        "critical munge-key n1",
        "systemctl restart munge",
    ),
    "the controller's munged has a wrong key": (
        {"ctl|munge|stale": True, "refusals": dict.fromkeys(NODES, "Invalid credential")},
        "critical munge-key ctl",
        "systemctl restart munge",
    ),
    "the controller's file was swapped": (
        {"ctl|munge|stale": True, "ctl|munge|key": "x"},
        "warning munge-key ctl",
        "is not the key in use",
    ),
    "a refusal for the clock is not one for the key": (
        {"visit|n1|clock": [7199, 7201], "refusals|n1": "Rewound credential"},
        "critical munge-clock n1",
        "120 min ahead of ctl's",
    ),
    "the controller's clock": (
        {"visit|ctl|clock": [-601, -599], "ctl|daemons|running|chronyd": True},
        "critical munge-clock ctl",
        "chronyc makestep",
    ),
    "two users with each other's uid": (
        {"ctl|accounts|uids": {"a": 1000, "b": 1001}, "n1|accounts|uids": {"a": 1001, "b": 1000}},
        "error uid n1",
        "usermod --uid 1003 b",
    ),
    "a driver that waits to be loaded": (
        {"n1|software|nvidia|loaded": "535.1.1"},
        "critical driver-library n1",
        "motley.cluster.repair --limit ctl,n1 -e motley_hosts=n1 -e motley_repaired=true",
    ),
    "a library from no package": (
        {
            "n1|hardware|warnings": [
                "nvidia-smi exited with status 18 (Driver/library version mismatch)."
            ]
        },
        "critical driver-library n1",
        "systemctl reboot",
    ),
    "garbage from a tool": (
        {"n1|hardware|warnings": ["nvidia-smi gave XML that is broken (\x1b[2J)."]},
        "error tool n1",
        "(?[2J)",
    ),
    "DKMS, for the next kernel": (
        {
            "n1|dkms": [
                {
                    "running": False,
                    "fault": "DKMS module z/2 is not built and installed for kernel 5.14.0-9. "
                    "Install kernel-devel-5.14.0-9. Run 'dkms install z/2 -k 5.14.0-9'",
                }
            ]
        },
        "warning dkms n1",
        "dnf install -y kernel-devel-5.14.0-9\n  Fix, on each host: dkms install z/2 -k 5.14.0-9",
    ),
    "a device file's group": ({"n1|device files": [FILE]}, "error device-files n1", "chgrp 44"),
    "no device file": (
        {"n1|device files": [{**FILE, "path": "/dev/nvidiactl", "mode": None}]},
        "error device-files n1",
        "/dev/nvidia0, /dev/nvidia1, /dev/nvidiactl",
    ),
    "Intel's IOMMU": (
        {"visit|n1|options": {"vfio": {"devices": "01:00.0"}}},
        "error iommu-off n1",
        "without intel_iommu=on",
    ),
    "another card in the group": (
        {
            "visit|n1|options": {"vfio": {"devices": "01:00.0"}},
            "n1|bus|iommu": {
                "enabled": True,
                "groups": [{"id": 4, "devices": ["0000:01:00.0", "0000:02:00.0"], "blockers": []}],
            },
        },
        "error iommu-group n1",
        "-e vfio_devices=0000:01:00.0,0000:02:00.0",
    ),
    "a port that its peers have up": (
        {"n1|ports": [DOWN], "n2|ports": [port()], "n3|ports": [port()]}
        | {f"{node}|daemons|memlock": None for node in NODES},
        "error port-down n1",
        "is up on its class",
    ),
    "a port that was switched off": (
        {**CABLED, "n1|ports": [{**DOWN, "physical": "Disabled"}]},
        "error port-down n1",
        "ibportstate -C mlx5_0 -P 1 -D 0 1 enable",
    ),
    "a second port that the health check has seen up": (
        {"n1|ports": [{**DOWN, "number": 2, "best": 200.0}]},
        "error port-down n1",
        "has been up before",
    ),
    "no subnet manager": (
        {f"{node}|ports": [port(state="INIT")] for node in NODES},
        "error port-down n[1-3]",
        "site --limit n1 -e rdma_subnet_manager=true",
    ),
    "a port slower than its peers'": (
        {f"{node}|ports": [port(rate=50.0 if node == "n2" else 200.0)] for node in NODES}
        | {f"{node}|daemons|memlock": None for node in NODES},
        "error port-slow n2",
        "50 Gb/s, and at 200 on its peers",
    ),
    "an MTU": ({"ctl|interfaces|eth0|mtu": 1500}, "error mtu ctl", "dev eth0 mtu 9000"),
    "retransmits on a damaged link": (
        {"n1|retransmits|ever": [10**7, 10**6], "n1|retransmits|errors": {"eth0": 7}},
        "warning retransmits n1",
        "eth0 counts 7 errors",
    ),
    "a hung mount, and all that hangs on it": (
        {"n1|mounts": [MOUNT], "visit|n1|failed": {"role storage": "no answer within 70 s"}},
        "critical hung-mount n1",
        "--no-canonicalize '/my home'\n  Fix, on each host: mount '/my home'",
    ),
    "a full disk": (
        {"n1|room in /s": {**FULL, "largest": [["/var/log/a b", 2**29], ["/s/$(x)", 2**28]]}},
        "critical spool-full n1",
        "truncate --size=0 -- '/var/log/a b'\n  Fix, on each host: rm -f -- '/s/$(x)'",
    ),
    "no inodes": (
        {"n1|room in /tmp": {**FULL, "path": "/tmp", "lacks": "inodes", "largest": []}},
        "error spool-full n1",
        "du -x --inodes",
    ),
    "a crash": ({**CRASH, "n1|boot|events": None}, "warning reboot n1", "log was not read"),
    "a crash, and an old event": (
        {**CRASH, **event("Memory A1", "Uncorrectable ECC", 10**8)},
        "warning reboot n1",
        "no fault about then",
    ),
    "a watchdog": (
        {**CRASH, **event("Watchdog2 W", "Hard reset")},
        "warning reboot n1",
        "Watchdog2 W: Hard reset",
    ),
    "the operator's own reboot, which Slurm did not expect": (
        {"states|slurm|n1": {**SERVING, "state": "DOWN", "reason": "Node unexpectedly rebooted"}},
        "warning drained n1",
        "on ctl: scontrol update NodeName=n1 State=RESUME",
    ),
    "drains share one command": (
        {f"states|slurm|{n}": {**OUT, "reason": n, "foreign": True} for n in NODES},
        "warning drained n[1-3]",
        "scontrol update 'NodeName=n[1-3]' State=RESUME",
    ),
    "the health check's drain": (held("health"), "warning drained n1", "motley/health forget"),
    "a repair": (held("repair"), "warning drained n1", "motley_repaired=true"),
    "a rollout's leftover": (held("upgrade"), "warning drained n1", "motley.cluster.upgrade"),
    "a killed rollout": (MIDWAY, "error rollout n1", "motley.cluster.upgrade"),
    "a dead slurmctld": (
        {"ctl|daemons|running|slurmctld": False, "states": {}, "unanswered": {"slurm": "no"}},
        "critical daemon-down ctl",
        "n[1-3]: whether it is in service",
    ),
    "a dead controller": (
        {"silent": {"ctl": "ssh: no route"}, "states": {}, "unanswered": {"slurm": "no"}}
        | {"ledger": None, "ledger_problem": "ctl cannot be reached", "refusals": {}},
        "critical unreachable ctl",
        "n[1-3]: its clock, since no controller answers",
    ),
    "a ledger that is missing": (
        {"ledger|head": None, "n1|witness": {"seen": {"ledger": "a", "generation": 0}}},
        "critical ledger ctl",
        "is missing, and there was one",
    ),
    "a lost card without a ledger": (
        {**POOLED, "ledger|nodes": {}, "n2|bus|accelerators": []},
        "warning odd-node n2",
        "accelerators none instead of 2 x h100",
    ),
    "another kernel": ({"n3|software|kernel|running": "6.1.0-8"}, "warning odd-node n3", "6.1.0-9"),
    "a slurm.conf that a node has missed": (
        {f"n1|configuration|{key}|slurm.conf": "old" for key in ("files", "given")},
        "warning drift n1",
        "slurm.conf is not ctl's",
    ),
    "a slurm.conf without Motley's mark": (
        {"n1|configuration|files|slurm.conf": "new", "n1|configuration|ours": []},
        "warning drift n1",
        "-e slurm_overwrite_config=true",
    ),
    "a role's work": (
        {"n1|role tuning": {"applies": True, "problem": None}},
        "warning drift n1",
        "tuning",
    ),
    "a kernel that is not the release's": (
        {
            "ledger|nodes|n1|release": {
                "name": "x",
                "stack": {"packages": {}, "kernel": {"version": "6.1.0-7"}},
            }
        },
        "warning drift n1",
        "-e motley_repaired=true -e kernel_reboot=true",
    ),
    "a bad pool": (
        {"variables|n1": {"motley_pool": []}},
        "error inventory n1",
        "motley_pool is []",
    ),
}
HEALTHY = {
    "as it is": {},
    "a slow answer bounds the clock only loosely": {"visit|n1|clock": [-1, 900]},
    "a user who is only here": {"n1|accounts|uids|me": 1000, "ctl|accounts|uids|you": 1000},
    "a difference that is accepted": {
        "n1|accounts|uids|me": 1000,
        "ctl|accounts|uids|me": 1001,
        "visit|n1|wishes|identity": {"ignore": ["me"]},
    },
    "a port with no cable": {f"{node}|ports": [DOWN] for node in NODES},
    "a second port with no cable": {**CABLED, "n1|ports": [{**DOWN, "number": 2}]},
    "GPUs that are closed to nobody": {
        "n1|hardware|warnings": ["nvidia-smi exited with status 4 (Insufficient Permissions)."]
    },
    "a crash long ago": {**CRASH, "n1|boot|recent": False},
    "a node under a rollout": {**LIVE_LOCK, **MIDWAY, **held("upgrade")},
    "a retired node": {"silent": {"n1": "off"}, "ledger|nodes|n1|hold": {"why": "retired"}},
}


@pytest.mark.parametrize(("changes", "found", "says"), FINDINGS.values(), ids=FINDINGS)
def test_findings(changes, found, says):
    data = diagnosed(changes)
    assert [f"{e['severity']} {e['fault']} {e['range']}" for e in data["findings"]] == [found]
    assert says in "\n".join(report.lines(data))
    assert "secret" not in json.dumps(data)


@pytest.mark.parametrize("changes", HEALTHY.values(), ids=HEALTHY)
def test_what_is_no_fault(changes):
    assert diagnosed(changes)["findings"] == []


def test_every_fault_is_injected_in_the_lab():
    assert {fault.name for fault in (*ON_NODES, *ON_THE_CLUSTER)} == set(FAULTS)


def test_every_fault_is_in_the_manual(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/doctor.md").read_text()
    assert [name for name in FAULTS if f"| `{name}` |" not in manual] == []


def test_one_node_has_the_controller_and_the_ledger_to_go_by():
    changes = {"n1|interfaces|eth0|mtu": 9216, "n1|bus|accelerators": [], "n2|munge|key": "x"}
    found = diagnosed(changes, limit=["n1"])["findings"]
    assert [(e["fault"], e["range"]) for e in found] == [("device-missing", "n1"), ("mtu", "n1")]


def test_a_worker_is_uncordoned_by_its_nodes_name():
    changes = {
        "variables|n3": {"kubelet_node_name": "Worker-A"},
        "n3|daemons|running": {"kubelet": True},
        "states|kubernetes|node/worker-a": {**OUT, "foreign": True},
        "kubeconfig": "/my conf",
    }
    (found,) = diagnosed(changes, workers=["n3"])["findings"]
    command = "kubectl --kubeconfig '/my conf' uncordon worker-a"
    assert found["fix"] == [{"where": "on ctl", "command": command}]


def test_what_did_not_run_is_never_healthy():
    data = diagnosed({"n1|xids": None, "visit|n2|failed": {"dkms": "it died"}})
    assert [each["range"] for each in data["unchecked"]] == ["n2", "n1"]
    assert (
        report.lines(data)[-1] == "Hosts examined: 4. Findings: 1 error. Some checks could not run."
    )


def test_a_rule_that_fails_hides_no_other():
    found = diagnosed({"n1|dkms": [{}], "n2|interfaces|eth0|mtu": 1500})["findings"]
    assert [entry["fault"] for entry in found] == ["mtu", "probe"]


def test_odd_names_stay_words():
    step = fixes.give_back(kernel_args="a b")
    command = fixes.spelled(step, ["it's;"], [], "ctl", ["$HOME"])
    assert shlex.split(command) == [
        *("ansible-playbook", "-i", "$HOME", "motley.cluster.repair", "--limit", "ctl,it's;"),
        *("-e", "motley_hosts=it's;", "-e", "motley_repaired=true", "-e", 'kernel_args="a b"'),
    ]


@pytest.mark.parametrize(
    ("word", "failing"),
    [(None, ("critical", "error")), (" Critical", ("critical",)), ("never", ())],
)
def test_the_severities_that_fail(word, failing):
    assert options.parse({"motley_doctor_fail_on": word}).failing == failing


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("fail_on", "warnings", "Did you mean 'warning'"),
        ("timeout", 30, "no unit"),
        ("timeout", 0, "1s to 1h"),
    ],
)
def test_refusals(name, value, says):
    with pytest.raises(InputError, match=f"motley_doctor_{name} .*{says}"):
        options.parse({f"motley_doctor_{name}": value})


def test_a_sleeping_node_is_unchecked_and_no_fault():
    silent = {"silent|n1": "it gave no answer"}
    assert [each["fault"] for each in diagnosed(silent)["findings"]] == ["unreachable"]
    data = diagnosed({**silent, "states|slurm|n1": {**SERVING, "asleep": True}})
    assert data["findings"] == []
    assert "asleep" in json.dumps(data["unchecked"])
