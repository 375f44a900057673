"""The plugins' objects, and the search for other people's, on a real control plane."""

import json
import shlex
import sys

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.kubernetes.kubectl import Kubectl
from ansible_collections.motley.cluster.plugins.module_utils.kubernetes.objects import sync
from ansible_collections.motley.cluster.plugins.module_utils.kubernetes.operator import look
from ansible_collections.motley.cluster.plugins.plugin_utils.kubernetes import operator, plugins

from tests.lab import machines
from tests.lab.hardware import generate
from tests.lab.kubernetes.client import until
from tests.support import device_plugins as given
from tests.support.device_plugins import A100, IMAGE, NEWER, hardware, section, split
from tests.support.kubernetes import control_plane
from tests.support.playbooks import run_playbook

SPACE = "motley-system"
HALVES = split(A100, "3g.20gb", "3g.20gb")
OWN = {"image": IMAGE, "resource": "acme.example/card", "args": ["-v"], "env": {"A": "$1"}}
NODES = {
    "cpu": ([], {}),
    "whole": ([A100], {}),
    "sliced": ([A100], {"nvidia": {"time_slices": 4, "pull_secret": "mirror"}}),
    "single": ([HALVES], {"nvidia": {"mig_strategy": "single", "time_slices": 2}}),
    "mixed": ([A100, HALVES], {}),
    "off": ([A100], {"nvidia": False}),
    "amd": ([given.MI300], {}),
    "intel": ([given.FLEX, given.ARRIA], {"intel_fpga": OWN}),
    "xilinx": ([given.U250], {"xilinx": {"image": IMAGE, "resource": given.SHELL}}),
    "acme": ([given.ACME], {"acme": OWN}),
}


@pytest.fixture(scope="module")
def cluster():
    with control_plane(scheduler=True, controllers=True) as found:
        yield found


@pytest.fixture
def kubectl(cluster, monkeypatch):
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    yield Kubectl()
    cluster.kubectl("delete", "nodes,runtimeclasses,crds", "--all")
    cluster.kubectl("delete", "daemonsets", "--all", "-A")


def nvidia(**settings):
    return section(hardware(A100), {"nvidia": settings})


def names_of(cluster, kind):
    return {each["metadata"]["name"] for each in cluster.get(kind, "-n", SPACE)}


def test_check_mode_on_a_new_cluster_tells_what_the_run_then_does(cluster, kubectl):
    cluster.kubectl("delete", "namespace", SPACE, "--ignore-not-found")
    wanted = plugins.objects([nvidia(time_slices=2)])
    foreseen, diff = sync(kubectl, wanted, prune=True, dry=True)
    assert [name.split("/")[0] for name in foreseen] == [each["kind"] for each in wanted]
    assert all(each["after"] and not each["before"] for each in diff)
    assert cluster.attempt("get", "namespace", SPACE).returncode
    assert not cluster.get("runtimeclasses")
    assert sync(kubectl, wanted, prune=True, dry=False)[0] == foreseen


def test_every_plugin_is_accepted_and_lands_on_its_own_nodes_only(cluster, kubectl):
    sections = {}
    for name, (cards, release) in NODES.items():
        record = hardware(*cards)
        sections[name] = fitted = section(record, release)
        taints = [*plugins.taints(record, fitted), {"key": "site", "effect": "NoExecute"}]
        cluster.add_node(name, labels=plugins.labels(fitted), taints=taints)
    wanted = plugins.objects(sections.values())
    sync(kubectl, wanted, prune=True, dry=False)
    assert sync(kubectl, wanted, prune=True, dry=False) == ([], [])
    strict = ("apply", "--server-side", "--dry-run=server", "--validate=strict", "-f", "-")
    listed = {"apiVersion": "v1", "kind": "List", "items": wanted}
    cluster.kubectl(*strict, "--warnings-as-errors", body=listed)

    def placed():
        return sorted(
            (pod["spec"].get("nodeName", ""), *pod["spec"]["nodeSelector"].items())
            for pod in cluster.get("pods", "-n", SPACE)
            if not pod["metadata"].get("deletionTimestamp")
        )

    due = sorted((n, pair) for n, each in sections.items() for pair in plugins.labels(each).items())
    assert {name for name, _ in due} == set(NODES) - {"cpu", "off"}
    until(lambda: placed() == due, "the plugins' pods", seconds=60)
    daemons = cluster.get("daemonsets", "-n", SPACE)
    assert len(daemons) == 8
    assert {each["spec"]["updateStrategy"]["type"] for each in daemons} == {"OnDelete"}
    assert look(kubectl) is None


def test_an_edit_is_seen_and_undone(cluster, kubectl):
    wanted = plugins.objects([nvidia(image=IMAGE)])
    sync(kubectl, wanted, prune=True, dry=False)
    name = wanted[-1]["metadata"]["name"]
    cluster.kubectl("set", "image", "-n", SPACE, f"daemonset/{name}", "plugin=edited")
    for dry in (True, False):
        changed, (diff,) = sync(kubectl, wanted, prune=False, dry=dry)
        assert changed == [f"DaemonSet/{name}"]
        assert '"edited"' in diff["before"]
        assert IMAGE in diff["after"]
    assert sync(kubectl, wanted, prune=False, dry=True) == ([], [])


def test_only_motleys_own_revisions_that_no_node_selects_are_pruned(cluster, kubectl):
    old, new = nvidia(image=IMAGE, time_slices=2), nvidia(image=NEWER)
    sync(kubectl, plugins.objects([old, new]), prune=True, dry=False)
    name = plugins.objects([old])[-1]["metadata"]["name"]
    theirs = {"name": "theirs", "namespace": SPACE, "labels": plugins.labels(old)}
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": theirs})
    cluster.add_node("late", labels=plugins.labels(old))
    wanted = plugins.objects([new])
    assert sync(kubectl, wanted, prune=True, dry=False)[0] == []

    cluster.patch("node", "late", {"metadata": {"labels": plugins.labels(new)}})
    assert sync(kubectl, wanted, prune=False, dry=False)[0] == []
    for dry in (True, False):
        assert name in names_of(cluster, "daemonsets")
        assert sync(kubectl, wanted, True, dry)[0] == [f"DaemonSet/{name}", f"ConfigMap/{name}"]
    assert names_of(cluster, "daemonsets") == {wanted[-1]["metadata"]["name"]}
    assert names_of(cluster, "configmaps") - {"kube-root-ca.crt"} == {"theirs"}


def test_anothers_runtime_class_is_left_alone(cluster, kubectl):
    theirs = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "their-own"}
    cluster.apply({**theirs, "metadata": {"name": "nvidia"}})
    before = cluster.get("runtimeclass", "nvidia")
    assert "RuntimeClass/nvidia" not in sync(kubectl, plugins.objects([nvidia()]), True, False)[0]
    assert cluster.get("runtimeclass", "nvidia") == before


def daemon(name, image, path="/var/lib/kubelet/device-plugins", owners=None, **pod):
    pod["containers"] = [{"name": "main", "image": image}]
    pod["volumes"] = [{"name": "host", "hostPath": {"path": path}}]
    labels = {"app": name}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "kube-system", "ownerReferences": owners},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def test_other_peoples_plugins_are_found_on_the_nodes_that_they_select(cluster, kubectl):
    cluster.add_node("a", labels={"gpus": "4"})
    cluster.add_node("b", labels={"gpus": "0", "fpga": "yes"})
    terms = [{"matchExpressions": [{"key": "gpus", "operator": "Gt", "values": ["0"]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    image = "nvcr.io/nvidia/k8s-device-plugin:v0.17.0"
    cluster.apply(
        daemon("dp", image, affinity={"nodeAffinity": required}),
        daemon("gpu-feature-discovery", image, path="/sys"),
        daemon("rdma", "nvcr.io/nvidia/mellanox/k8s-rdma-shared-dev-plugin:v1"),
        daemon("fpga", "public.ecr.aws/xilinx_dcg/k8s-device-plugin", nodeSelector={"fpga": "yes"}),
        daemon("everywhere", "rocm/k8s-device-plugin"),
    )
    found = look(kubectl)
    assert operator.owns(found, "a") == {"plugin:nvidia", "plugin:amd"}
    assert operator.owns(found, "b") == {"plugin:xilinx", "plugin:amd"}
    assert operator.owns(found, "yet-to-join") == {"plugin:amd"}


def define(cluster, kind, plural, version, *fields):
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {**free, "properties": {"spec": {**free, "properties": dict.fromkeys(fields, free)}}}
    served = {"name": version, "served": True, "storage": True}
    spec = {"group": "nvidia.com", "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    cluster.apply(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.nvidia.com"},
            "spec": {**spec, "versions": [{**served, "schema": {"openAPIV3Schema": schema}}]},
        }
    )
    path = f"/apis/nvidia.com/{version}/{plural}"
    until(lambda: not cluster.attempt("get", "--raw", path).returncode, kind)

    def make(name, **spec):
        made = {"apiVersion": f"nvidia.com/{version}", "kind": kind, "metadata": {"name": name}}
        cluster.apply({**made, "spec": spec})

    return make


def objection(found, *names):
    record = {"cpu": {"threads": 8}, **hardware(A100)}
    fleet = dict.fromkeys(names, {"hardware": record})  # noqa: RUF024 (never changed)
    workloads = {"W": {"accelerators": 1, "replicas": len(names) - 1}}
    budget = {"max_unavailable": "100%"}
    return operator.objection(found, fleet, workloads, {n: n for n in names}, (), budget)


def test_the_operator_is_known_by_its_policy_and_its_labels(cluster, kubectl):
    make = define(cluster, "ClusterPolicy", "clusterpolicies", "v1")
    assert look(kubectl) is None  # Helm leaves the definition behind.
    deploy = "nvidia.com/gpu.deploy."
    cluster.add_node("paused", labels={f"{deploy}device-plugin": "paused-for-driver-upgrade"})
    cluster.add_node("own-driver", labels={f"{deploy}driver": "pre-installed"})
    cluster.add_node("apart", labels={f"{deploy}operands": "false"})
    make("p", toolkit={"enabled": False}, mig={"strategy": "single"})
    owner = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "name": "p"}
    owner["uid"] = cluster.get("clusterpolicy", "p")["metadata"]["uid"]
    pod = {"nodeSelector": {f"{deploy}device-plugin": "true"}, "runtimeClassName": "nvidia"}
    cluster.apply(daemon("nvidia-device-plugin-daemonset", "mirror/dp", owners=[owner], **pod))
    found = look(kubectl)
    plugin = {f"plugin:nvidia{s}" for s in ("", ":mig_strategy=single", ":runtime_class=nvidia")}
    assert operator.owns(found, "paused") == operator.owns(found, "new") == {"driver", *plugin}
    assert operator.owns(found, "own-driver") == plugin
    assert operator.owns(found, "apart") == set()

    names = ("paused", "b", "c", "d", "e")
    assert objection(found, *names) is None
    make("p", driver={"upgradePolicy": {"autoUpgrade": True}})
    assert objection(look(kubectl), *names) is None
    make("p", driver={"upgradePolicy": {"autoUpgrade": True, "maxParallelUpgrades": 0}})
    said = objection(look(kubectl), *names)
    assert "2 nodes at once" in said
    assert "spec.driver.upgradePolicy.maxParallelUpgrades to 1" in said


@pytest.mark.parametrize("fields", [(), ("upgradePolicy",)], ids=["one policy", "one for each"])
def test_nvidia_drivers_own_the_nodes_that_they_select(cluster, kubectl, fields):
    define(cluster, "ClusterPolicy", "clusterpolicies", "v1")(
        "p", driver={"useNvidiaDriverCRD": True, "upgradePolicy": {"autoUpgrade": True}}
    )
    make = define(cluster, "NVIDIADriver", "nvidiadrivers", "v1alpha1", *fields)
    for name in "abc":
        cluster.add_node(name, labels={"pool": name})
    for name in "ab":
        make(name, nodeSelector={"pool": name})
    found = look(kubectl)
    assert [name for name in "abc" if "driver" in operator.owns(found, name)] == ["a", "b"]
    said = objection(found, *"abc")
    assert "NVIDIADriver a has maxParallelUpgrades 1" in said if fields else said is None


def pretend(root, machine):
    """Return a host whose modules see a generated /sys, and a /var/lib of their own."""
    generate(root, machines.MACHINES[machine])
    (root / "lib/dpkg").mkdir(parents=True)
    python = root / "python"
    steps = (
        f"mount --bind /var/lib/dpkg {root}/lib/dpkg && mount --rbind {root}/lib /var/lib && "
        f'mount --bind {root}/sys /sys && exec {sys.executable} "$@"'
    )
    python.write_text(f'#!/bin/sh\nexec unshare --mount sh -ec {shlex.quote(steps)} sh "$@"\n')
    python.chmod(0o755)
    return {"ansible_connection": "local", "ansible_python_interpreter": str(python)}


def test_the_role_alone(cluster, kubectl, tmp_path):
    cluster.add_node("worker-a")
    worker = {**pretend(tmp_path / "gpu", "a100-1"), "kubelet_node_name": "worker-a"}
    worker.update(kubelet_manage=False, container_runtime_manage=False)
    groups = {
        "kubernetes_control": {"hosts": {"ctl": pretend(tmp_path / "ctl", "ctl")}},
        "kubernetes_worker": {"hosts": {"gpu1": worker}},
    }
    inventory = tmp_path / "hosts.json"
    inventory.write_text(json.dumps(groups))

    def run(check=False, **variables):
        role = {"role": "motley.cluster.device_plugin", "vars": variables}
        play = {"hosts": "kubernetes_worker", "gather_facts": False, "roles": [role]}
        return run_playbook(None, [play], inventory=inventory, check=check, diff=True)

    refused = run(device_plugin_images={"nvidia": "plugin:v1"})
    assert "gpu1" in refused.errors
    assert "Write plugin:v1@sha256:DIGEST" in refused.errors
    foreseen = run(check=True, device_plugin_time_slices=4)
    assert foreseen.rc == 0
    assert "renameByDefault" in foreseen.stdout
    assert not names_of(cluster, "daemonsets")

    assert run(device_plugin_time_slices=4).changed == foreseen.changed
    revision = cluster.get("node", "worker-a")["metadata"]["labels"]["plugin.motley.cluster/nvidia"]
    assert names_of(cluster, "daemonsets") == {f"nvidia-device-plugin-{revision}"}
    again = run(device_plugin_time_slices=2)  # Only `upgrade` moves a node.
    assert (again.rc, again.changed) == (0, [])
