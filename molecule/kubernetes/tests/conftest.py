"""A mixed fleet, in order: each test starts where the one before left it.

Five light nodes have joined a real control plane with a stand-in kubelet. cpu2 is Slurm's.
"""

import json
import threading
from contextlib import contextmanager

import pytest
import yaml

from tests.lab.kubernetes.lab import WORKERS, KubernetesLab
from tests.support.labs import inventory_of
from tests.support.playbooks import release, run_playbook
from tests.support.workloads import is_ready

_DRIVER = ("nvidia-kernel-dkms", "nvidia-smi", "libcuda1", "libnvidia-ml1")
_REPLICA = {"scheduler": "kubernetes", "cpus": 1, "memory": "8GiB"}
WORKLOADS = {
    "E30": {**_REPLICA, "accelerators": {"memory": "30GB", "reserve": "4GB"}, "prefer": ["a100"]},
    "L64": {
        **_REPLICA,
        "accelerators": {"memory": "64GB", "reserve": "4GB"},
        "replicas": 6,
        "image": "registry.example.org/l64@sha256:" + "6" * 64,
        "gates": {
            "correctness": {
                "command": ["sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES | tr , '\\n' | grep -c GPU"],
                "expect": [{"value": "@", "equals": 1}],
            }
        },
    },
    "G8": {**_REPLICA, "accelerators": {"count": 8, "memory": "20GB"}},
}


@pytest.fixture(scope="session")
def lab():
    lab = KubernetesLab("molecule-kubernetes")
    lab.start(WORKERS, ["cpu2"])
    try:
        # Under a name of its own, so that Motley must reach two hosts for the two schedulers.
        inventory = inventory_of(lab)
        control = inventory["all"]["children"]["kubernetes_control"]["hosts"]
        control["master"] = control.pop("ctl")
        (lab.inventory / "hosts.yml").write_text(yaml.safe_dump(inventory))
        # The workers are in service already, and have what such nodes have.
        for host in WORKERS:
            names = [f"{name}=550.163.01-1" for name in _DRIVER] if "100" in host else []
            names += ["nvidia-fabricmanager-550=550.163.01-1"] if "h100" in host else []
            names += ["lab-runtime=1.0-1", "liblab-runtime=1.0-1"]
            lab.run(host, f"apt-get update -qq && apt-get install -y -qq {' '.join(names)}")
            lab.run(host, "modprobe nvidia_uvm && nvidia-smi" if "100" in host else "true")
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="session")
def cluster(lab):
    return lab.cluster


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="session")
def variables(reports):
    """Return the variables of a run that aims at a release. `workloads` changes contracts."""

    def make(name, workloads=None, **more):
        changes = workloads or {}
        found = {
            **release(name),
            "motley_workloads": {
                key: {**WORKLOADS.get(key, {}), **changes.get(key, {})}
                for key in {*WORKLOADS, *changes}
            },
            "motley_max_unavailable": 4,
            "motley_report_dir": str(reports),
            "motley_taint_accelerators": True,
            **more,
        }
        # Only the H100s get the driver that loses one of their cards.
        known = found["motley_releases"]
        known["spring"] = {
            "previous": "winter",
            "pools": {"h100": {"nvidia": {"driver": "580.65.06"}}},
        }
        known["winter"]["device_plugin"] = {"nvidia": {"image": "lab/plugin@sha256:" + "2" * 64}}
        return found

    return make


@pytest.fixture(scope="session")
def play(lab, variables):
    def run(name, aim, workloads=None, limit=None, check=False, **more):
        given = variables(aim, workloads, **more)
        return run_playbook(lab, name, extravars=given, limit=limit, check=check, diff=check)

    return run


@pytest.fixture(scope="session")
def cordoned(cluster):
    def names():
        nodes = cluster.get("nodes")
        return {node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")}

    return names


@pytest.fixture(scope="session")
def sampling(cluster):
    """Ask the API server again and again for the cordoned nodes and L64's ready pods."""

    @contextmanager
    def sample():
        samples, done = [], threading.Event()

        def watch():
            while not done.wait(0.5):
                found = json.loads(cluster.kubectl("get", "nodes,pods", "--output=json"))["items"]
                out = {i["metadata"]["name"] for i in found if i["spec"].get("unschedulable")}
                ours = [i for i in found if i["metadata"].get("labels", {}).get("app") == "l64"]
                samples.append((out, sum(map(is_ready, ours))))

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield samples
            assert thread.is_alive()
        finally:
            done.set()
            thread.join()

    return sample
