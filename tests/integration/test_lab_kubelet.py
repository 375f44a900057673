"""The lab's stand-in kubelet, against a real control plane on loopback."""

import shutil

import pytest

from tests.lab.kubernetes.client import until
from tests.support.kubernetes import control_plane

GPU = "nvidia.com/gpu"


@pytest.fixture(scope="module")
def cluster():
    with control_plane(scheduler=True, controllers=True) as running:
        running.add_worker("plain")
        yield running


def start(cluster, name, script, node="plain", container=None, annotations=None, **spec):
    main = {"name": "main", "image": "lab", "command": ["chroot", "/host", "sh", "-c", script]}
    spec = {"nodeName": node, "restartPolicy": "Never", **spec}
    cluster.apply(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "annotations": annotations or {}},
            "spec": {**spec, "containers": [{**main, **(container or {})}]},
        }
    )


def status(cluster, name, *phases):
    def reached():
        shown = cluster.get("pod", name)["status"]
        return shown["phase"] in (phases or ("Succeeded", "Failed")) and shown

    return until(reached, f"the phase of {name}", 30)


def main_of(shown):
    return shown["containerStatuses"][0]


def test_a_command_runs_with_its_variables_and_its_output_is_served(cluster):
    node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    script = "echo $NODE '$(NODE) $$(NODE)'; echo last >&2; exit 3"
    start(cluster, "talks", script, container={"env": [node]})
    shown = status(cluster, "talks")
    ended = main_of(shown)["state"]["terminated"]
    assert (shown["phase"], ended["exitCode"]) == ("Failed", 3)
    assert ended["startedAt"] <= ended["finishedAt"]
    assert cluster.kubectl("logs", "talks") == "plain plain $(NODE)\nlast\n"
    assert cluster.kubectl("logs", "talks", "--tail=1", "--follow") == "last\n"


def test_a_deadline_ends_the_process(cluster):
    start(cluster, "slow", "sleep 600", activeDeadlineSeconds=1)
    shown = status(cluster, "slow")
    assert shown["reason"] == "DeadlineExceeded"
    assert main_of(shown)["state"]["terminated"]["exitCode"] == 143


def test_a_missing_image_never_starts(cluster):
    start(cluster, "lost", "true", container={"image": "missing"})
    reason = "{.status.containerStatuses[0].state.waiting.reason}"
    cluster.kubectl("wait", "pod/lost", f"--for=jsonpath={reason}=ImagePullBackOff")
    assert "waiting to start" in cluster.attempt("logs", "lost").stderr
    cluster.kubectl("delete", "pod", "lost", "--timeout=20s")


def test_readiness_follows_the_probe_and_the_annotation(cluster, tmp_path):
    probe = {"exec": {"command": ["test", "-e", str(tmp_path / "up")]}, "periodSeconds": 1}
    start(cluster, "probed", "sleep 600", container={"readinessProbe": probe})
    start(cluster, "held", "sleep 600", annotations={"lab.motley.cluster/ready-after": "never"})
    start(cluster, "usual", "sleep 600")
    cluster.kubectl("wait", "pod/usual", "--for=condition=Ready")
    for name in ("probed", "held"):
        assert not main_of(status(cluster, name, "Running"))["ready"]
    (tmp_path / "up").touch()
    cluster.kubectl("annotate", "pod/held", "lab.motley.cluster/ready-after-")
    cluster.kubectl("wait", "pod/probed", "pod/held", "--for=condition=Ready")
    cluster.kubectl("delete", "pod", "probed", "held", "usual", "--timeout=20s")


def test_gpus_follow_the_plugins_pod_and_are_granted_once(cluster):
    def room():
        return cluster.get("node", "cards")["status"]["allocatable"]

    def advertises(count):
        until(lambda: room().get(GPU) == count, f"{count} GPUs", 30)

    def asking(count):
        return {"resources": {"limits": {GPU: count}}}

    bound = cluster.add_worker("cards", gpus=3)
    advertises(None)
    labels = {"app": "plugin"}
    containers = [{"name": "main", "image": "lab"}]
    spec = {"nodeSelector": {"kubernetes.io/hostname": "cards"}, "containers": containers}
    cluster.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": "nvidia-device-plugin"},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": spec},
            },
        }
    )
    advertises("3")
    start(cluster, "two", "sleep 600", "cards", asking(2))
    start(cluster, "greedy", "true", "cards", asking(2))
    start(cluster, "one", "echo $CUDA_VISIBLE_DEVICES", "cards", asking(1))
    refused = status(cluster, "greedy")
    assert refused["reason"] == "UnexpectedAdmissionError"
    assert "Requested: 2, Available: 1" in refused["message"]
    assert status(cluster, "one")["phase"] == "Succeeded"
    assert cluster.kubectl("logs", "one") == "GPU-cards-2\n"

    shutil.rmtree(bound / "2")
    cluster.kubectl("delete", "pod", "--selector=app=plugin")
    advertises("2")
    cluster.kubectl("delete", "daemonset", "nvidia-device-plugin")
    advertises("0")


def test_the_lease_is_renewed_and_a_node_that_was_given_up_comes_back(cluster):
    def renewed():
        return cluster.get("lease", "plain", "--namespace=kube-node-lease")["spec"]["renewTime"]

    before = renewed()
    silent = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    cluster.patch("node", "plain", silent, "--subresource=status")
    cluster.kubectl("wait", "node/plain", "--for=condition=Ready")
    until(lambda: renewed() > before, "a renewal", 30)
