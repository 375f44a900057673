"""Rollouts under a Deployment of eight pods, of which the contract L64 needs six."""

from tests.lab.kubernetes.client import until
from tests.support.background import Background
from tests.support.labs import output
from tests.support.workloads import budget, deployment, ready_on

H100S = {"h100-1", "worker-a"}


def driver(lab, host):
    return output(lab, host, "cat /sys/module/nvidia/version")


def releases(cluster):
    labels = {n["metadata"]["name"]: n["metadata"]["labels"] for n in cluster.get("nodes")}
    return {name: each["motley.cluster/release"] for name, each in labels.items()}


def plugins(cluster):
    pods = cluster.get("pods", "-n", "motley-system")
    return {pod["spec"]["nodeName"]: pod["spec"]["containers"][0]["image"] for pod in pods}


def test_a_drain_that_a_budget_blocks_ends_with_the_node_given_back(lab, cluster, play, cordoned):
    tolerant = {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
    near = {"kubernetes.io/hostname": "a100-1"}
    cluster.apply(deployment("db", 1, nodeSelector=near, **tolerant), budget("db", 1))
    until(lambda: ready_on(cluster, "db"), "the pod")
    (pod,) = cluster.get("pods", "--selector=app=db")
    said = f"budget default/db allows no eviction of pod default/{pod['metadata']['name']}"
    assert f"a100-1: will not drain while the disruption {said}" in play("plan", "winter").text
    for _ in range(3):
        run = play("upgrade", "winter", limit="a100-1", motley_drain_timeout="3s")
        assert f"a100-1 was given back unchanged: the disruption {said}" in run.text
        assert cordoned() == set()
    assert cluster.get("pods", "--selector=app=db")[0]["metadata"]["uid"] == pod["metadata"]["uid"]
    assert driver(lab, "a100-1") == "550.163.01"
    cluster.kubectl("delete", "deployment/db", "pdb/db")


def test_a_pod_with_no_controller_is_named_and_left(cluster, play, cordoned):
    container = {"name": "main", "image": "lab"}
    spec = {"nodeName": "cpu1", "containers": [container], "terminationGracePeriodSeconds": 1}
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec})
    run = play("upgrade", "winter", limit="cpu1", motley_drain_timeout="3s")
    assert "cpu1 was given back unchanged: pod default/bare has no controller" in run.text
    assert cordoned() == set()
    cluster.kubectl("delete", "pod", "bare")


def test_a_killed_rollout_goes_on_and_keeps_the_replicas(
    lab, cluster, play, variables, sampling, cordoned
):
    cluster.kubectl("cordon", "a100-2")
    before = plugins(cluster)
    with sampling() as samples:
        with Background(lab, "upgrade", variables("winter")) as first:
            first.until("changing: autumn to winter")
            first.until("Pin the release's packages")
        run = play("upgrade", "winter", motley_takeover=True)
    assert run.rc == 0
    assert 6 <= min(ready for _, ready in samples) < 8
    assert not any(out >= H100S for out, _ in samples)
    assert set().union(*(out for out, _ in samples)) == {*H100S, "a100-1", "a100-2", "cpu1"}
    assert sum(ready_on(cluster, "l64").values()) == 8
    assert {driver(lab, host) for host in ("a100-1", "h100-1", "h100-2")} == {"570.172.08"}
    assert output(lab, "cpu2", "dpkg-query -Wf '${Version}' lab-runtime") == "2.0-1"
    now = plugins(cluster)
    assert {node for node in now if now[node] != before[node]} == {*H100S, "a100-1"}
    # The operator's cordon has outlived it, and that node was left alone.
    assert cordoned() == {"a100-2"}
    assert "a100-2: left out, out of service" in run.text
    assert (releases(cluster)["a100-2"], driver(lab, "a100-2")) == ("autumn", "550.163.01")
    assert play("site", "winter").rc == 0
    assert cordoned() == {"a100-2"}


def test_the_node_left_out_follows_and_then_nothing_changes(cluster, play):
    cluster.kubectl("uncordon", "a100-2")
    assert play("upgrade", "winter").rc == 0
    assert set(releases(cluster).values()) == {"winter"}
    assert len(cluster.get("daemonsets", "-n", "motley-system")) == 1
    again = play("upgrade", "winter")
    assert (again.rc, again.changed) == (0, [])


def test_a_release_that_loses_a_card_fails_at_its_canary(lab, cluster, play, sampling, cordoned):
    with sampling() as samples:
        run = play("upgrade", "spring", motley_canaries=["h100-2"])
    assert run.rc != 0
    assert "h100-2: class h100" in run.errors
    assert "0000:a8:00.0" in run.errors
    assert "h100-2 was restored, and is in service on winter" in run.errors
    assert set().union(*(out for out, _ in samples)) == {"worker-a"}
    assert min(ready for _, ready in samples) >= 6
    assert cordoned() == set()
    assert driver(lab, "h100-2") == "570.172.08"
    assert cluster.get("node", "worker-a")["status"]["allocatable"]["nvidia.com/gpu"] == "8"
    assert set(releases(cluster).values()) == {"winter"}


def test_a_repair_empties_a_worker_and_the_gates_return_it(lab, cluster, play, cordoned):
    assert play("repair", "winter", motley_hosts="h100-1", motley_reason="a fan").rc == 0
    assert (cordoned(), ready_on(cluster, "l64")) == ({"h100-1"}, {"worker-a": 8})
    assert "L64 has room for 0" in play("repair", "winter", motley_hosts="h100-2").errors
    lab.swap_gpu("h100-1", 2)
    assert play("repair", "winter", motley_hosts="h100-1", motley_repaired=True).rc == 0
    assert cordoned() == set()


def test_a_mig_layout_waits_for_an_empty_node(lab, play, cordoned):
    mig = {"nvidia_mig": {"3g.20gb": 2}, "motley_device_timeout": "1s"}
    assert "MIG layout" in play("site", "winter", limit="a100-1", **mig).text
    assert "MIG" not in output(lab, "a100-1", "nvidia-smi -L")
    assert play("repair", "winter", motley_hosts="a100-1").rc == 0
    back = {"limit": "a100-1", "motley_hosts": "a100-1", "motley_repaired": True}
    # The stand-in kubelet knows no MIG, so the node rightly fails its gate, and stays held.
    assert (
        "Kubernetes counts 0 nvidia.com/mig-3g.20gb"
        in play("repair", "winter", **back, **mig).errors
    )
    assert output(lab, "a100-1", "nvidia-smi -L").count("MIG 3g.20gb") == 8
    assert play("repair", "winter", **back, nvidia_mig=False).rc == 0
    assert cordoned() == set()


def test_new_firmware_is_accepted_through_the_gates(lab, play, cordoned):
    lab.flash_bios("a100-2", "9.10")
    run = play("accept", "winter", motley_hosts="a100-2")
    assert run.rc == 0
    assert "a100-2 checked" in run.text
    assert cordoned() == set()


def test_a_jobs_pod_is_waited_for_until_an_urgent_deadline(cluster, play, cordoned):
    container = {"name": "main", "image": "lab", "command": ["sleep", "3600"]}
    pod = {"nodeName": "cpu1", "restartPolicy": "Never", "containers": [container]}
    job = {"metadata": {"name": "train"}, "spec": {"backoffLimit": 0, "template": {"spec": pod}}}
    cluster.apply({"apiVersion": "batch/v1", "kind": "Job", **job})
    short = {"limit": "cpu1", "motley_drain_timeout": "1s"}
    run = play("upgrade", "autumn", motley_time_limit="10s", **short)
    assert "is waiting for jobs on cpu1" in run.text
    assert cordoned() == {"cpu1"}
    run = play("urgent", "autumn", motley_deadline="5s", **short)
    assert run.rc == 0
    assert "cpu1: job default/train-" in run.text
    assert (releases(cluster)["cpu1"], cordoned()) == ("autumn", set())


def test_a_retired_worker_stays_cordoned_and_is_left_alone(lab, play, cordoned):
    assert play("retire", "winter", motley_hosts="a100-2").rc == 0
    assert lab.run("a100-2", "systemctl is-active kubelet", check=False).returncode
    assert play("site", "winter").rc == 0
    assert cordoned() == {"a100-2"}
