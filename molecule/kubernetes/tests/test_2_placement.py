"""The real scheduler, given the fragments that `plan` writes, and what `plan` counts as room."""

import json

import pytest
import yaml

from tests.lab.kubernetes.client import until
from tests.support.workloads import deployment, ready_on

H100S = {"h100-1", "worker-a"}


@pytest.fixture
def deploy(cluster, reports):
    def start(workload, replicas):
        name, patch = workload.lower(), (reports / f"kubernetes/{workload}.patch.yaml").read_text()
        cluster.apply(deployment(name, 0))
        cluster.kubectl("patch", "deployment", name, "--patch", json.dumps(yaml.safe_load(patch)))
        cluster.kubectl("scale", "deployment", name, f"--replicas={replicas}")

    return start


def remove(cluster, name):
    cluster.kubectl("delete", "deployment", name)
    until(lambda: not cluster.get("pods", f"--selector=app={name}"), f"{name} to go")


def ready(cluster, name, count):
    until(lambda: sum(ready_on(cluster, name).values()) == count, f"{count} of {name}")
    return ready_on(cluster, name)


def slots(reports, workload):
    return json.loads((reports / "plan.json").read_text())["capacity"][workload]["now"]["slots"]


def test_qualify_labels_the_classes_that_pass(cluster, play):
    assert play("qualify", "autumn").rc == 0
    passed = cluster.get("nodes", "--selector=workload.motley.cluster/L64")
    assert {node["metadata"]["name"] for node in passed} == H100S
    assert play("plan", "winter").rc == 0


def test_e30_fills_the_a100s_first(cluster, deploy):
    deploy("E30", 8)
    assert ready(cluster, "e30", 8) == {"a100-1": 4, "a100-2": 4}
    cluster.kubectl("scale", "deployment", "e30", "--replicas=9")
    assert len(ready(cluster, "e30", 9).keys() & H100S) == 1
    remove(cluster, "e30")


def test_g8_stays_pending_on_two_nodes_of_four(cluster, deploy):
    cluster.kubectl("cordon", *H100S)
    deploy("G8", 1)
    refused = "--output=jsonpath={.items[*].status.conditions[*].reason}"
    until(lambda: cluster.kubectl("get", "pods", refused) == "Unschedulable", "the verdict")
    cluster.kubectl("uncordon", *H100S)
    assert ready(cluster, "g8", 1).keys() <= H100S
    remove(cluster, "g8")


def test_l64_runs_on_the_h100s_alone(cluster, deploy, reports):
    deploy("L64", 17)
    assert ready(cluster, "l64", 16).keys() == H100S
    cluster.kubectl("scale", "deployment", "l64", "--replicas=8")
    until(lambda: len(cluster.get("pods")) == 8, "the others to go")
    cluster.apply(yaml.safe_load((reports / "kubernetes/L64.budget.yaml").read_text()))


def test_a_contract_takes_its_count_from_a_deployment(play, reports):
    assert play("plan", "winter", {"L64": {"replicas": None, "deployment": "default/l64"}}).rc == 0
    data = json.loads((reports / "plan.json").read_text())
    assert data["capacity"]["L64"]["required"] == 8
    assert "maxUnavailable: 1" in (reports / "kubernetes/L64.budget.yaml").read_text()


def test_pods_that_no_contract_covers_take_room(cluster, play, reports, cordoned):
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    tolerant["nodeSelector"] = {"motley.cluster/pool": "h100"}
    cluster.apply(deployment("stray", 8, {"nvidia.com/gpu": 1}, **tolerant))
    ready(cluster, "stray", 8)
    play("plan", "winter")
    assert slots(reports, "L64") == 8
    run = play("upgrade", "winter")
    assert run.rc != 0
    assert "L64 has room for" in run.errors
    assert cordoned() == set()
    remove(cluster, "stray")


def test_room_under_one_scheduler_is_none_under_the_other(play, reports):
    contract = {"cpus": 1, "pools": ["cpu"], "replicas": 1}
    run = play("plan", "winter", {"P": contract})
    assert "P has replicas, and could run under Slurm or Kubernetes" in run.errors
    for scheduler, needed in (("slurm", "cpu2"), ("kubernetes", "cpu1")):
        play("plan", "winter", {"P": {**contract, "scheduler": scheduler}})
        blocked = json.loads((reports / "plan.json").read_text())["upgrade"]["blocked"]
        assert [each["hosts"] for each in blocked] == [[needed]]


def test_plan_fails_if_the_operator_may_take_both_h100s(cluster, play):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "ClusterPolicy", "plural": "clusterpolicies"}
    cluster.apply(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "clusterpolicies.nvidia.com"},
            "spec": {
                "group": "nvidia.com",
                "scope": "Cluster",
                "names": names,
                "versions": [version],
            },
        }
    )
    cluster.kubectl("wait", "--for=condition=Established", "crd/clusterpolicies.nvidia.com")

    def operator(parallel):
        pace = {"autoUpgrade": True, "maxParallelUpgrades": parallel, "maxUnavailable": "100%"}
        spec = {"driver": {"upgradePolicy": pace}, "devicePlugin": {"enabled": False}}
        policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "spec": spec}
        cluster.apply({**policy, "metadata": {"name": "policy"}})

    try:
        operator(2)
        run = play("plan", "winter")
        assert run.rc != 0
        assert "L64 has room for 0 of 6 replicas" in run.text
        operator(1)
        assert play("plan", "winter").rc == 0
        # The driver is the Operator's, so Motley does not touch it.
        run = play("site", "autumn", limit="h100-2")
        assert run.rc == 0
        assert not [each for each in run.results() if "nvidia" in str(each.get("role"))]
        assert play("qualify", "autumn", limit="a100-1").rc == 0
    finally:
        cluster.kubectl("delete", "crd", "clusterpolicies.nvidia.com")
