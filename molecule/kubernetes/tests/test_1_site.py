"""`site` adopts workers that are in service, and sets up Slurm beside them."""

import pytest

from tests.lab.kubernetes.client import until
from tests.support.labs import output, snapshot

GPUS = {"cpu1": 0, "a100-1": 4, "a100-2": 4, "h100-1": 8, "worker-a": 8}


def nodes(cluster):
    return {node["metadata"]["name"]: node for node in cluster.get("nodes")}


def marks(cluster):
    return {
        name: (node["metadata"]["labels"], node["spec"]) for name, node in nodes(cluster).items()
    }


def advertised(cluster):
    has = {name: node["status"]["allocatable"] for name, node in nodes(cluster).items()}
    return {name: int(each.get("nvidia.com/gpu", 0)) for name, each in has.items()}


def test_check_mode_lists_the_changes_and_makes_none(lab, cluster, play):
    before = snapshot(lab), marks(cluster)
    run = play("site", "autumn", check=True)
    assert run.rc == 0
    assert "+motley.cluster/pool=h100" in run.stdout
    assert "DaemonSet" in run.stdout
    assert (snapshot(lab), marks(cluster)) == before


BAD = {
    "a wrong name": ({"kubelet_node_name": "other"}, "h100-2: kubelet_node_name is 'other'"),
    "no kubeconfig": ({"motley_kubeconfig": "/absent"}, "motley_kubeconfig is '/absent'"),
    "no API server": ({"motley_kubeconfig": "/tmp/dead.conf"}, "cannot use the API server"),
    "no flag": ({"motley_taint_accelerators": "some"}, "motley_taint_accelerators"),
}


@pytest.mark.parametrize(("given", "said"), BAD.values(), ids=BAD)
def test_bad_input_stops_both_schedulers_before_any_change(lab, play, given, said):
    lab.run("ctl", "sed s/:6443/:1/ /etc/kubernetes/admin.conf >/tmp/dead.conf")
    before = snapshot(lab)
    run = play("site", "autumn", limit="ctl,cpu2,h100-2", **given)
    assert run.rc != 0
    assert said in run.errors
    assert snapshot(lab) == before


def test_adopted_workers_are_labelled_and_not_tainted(lab, cluster, play):
    cluster.kubectl("label", "node", "a100-1", "team=red")
    cluster.kubectl("taint", "node", "cpu1", "team=red:PreferNoSchedule")
    assert play("site", "autumn", motley_taint_accelerators=None).rc == 0
    until(lambda: advertised(cluster) == GPUS, "the plugins")
    found = nodes(cluster)
    labels = found["worker-a"]["metadata"]["labels"]
    assert (labels["motley.cluster/pool"], labels["motley.cluster/release"]) == ("h100", "autumn")
    assert labels["motley.cluster/class"].startswith("h100")
    assert [name for name, node in found.items() if node["spec"].get("taints")] == ["cpu1"]
    assert output(lab, "ctl", "sinfo -hN -o '%N %T' | sort -u") == "cpu2 idle"


def test_the_plugin_runs_only_where_its_cards_are(cluster):
    (daemons,) = cluster.get("daemonsets", "-n", "motley-system")
    assert daemons["spec"]["updateStrategy"]["type"] == "OnDelete"
    assert "@sha256:" in daemons["spec"]["template"]["spec"]["containers"][0]["image"]
    pods = cluster.get("pods", "-n", "motley-system")
    assert {pod["spec"]["nodeName"] for pod in pods} == GPUS.keys() - {"cpu1"}


def test_a_taint_comes_on_request_and_a_second_run_changes_nothing(cluster, play):
    assert play("site", "autumn").rc == 0
    found = nodes(cluster)
    assert [taint["key"] for taint in found["h100-1"]["spec"]["taints"]] == ["nvidia.com/gpu"]
    assert [taint["key"] for taint in found["cpu1"]["spec"]["taints"]] == ["team"]
    assert found["a100-1"]["metadata"]["labels"]["team"] == "red"
    # Nor does a newer release: only `upgrade` moves a driver or a plugin.
    again = play("site", "winter")
    assert (again.rc, again.changed) == (0, [])


def test_a_worker_that_lost_a_card_is_cordoned_until_it_is_back(lab, play, cordoned):
    lab.remove_gpu("a100-1", 3)
    run = play("site", "autumn", limit="a100-1")
    assert "a100-1: FAULT" in run.text
    assert cordoned() == {"a100-1"}
    lab.restore_gpus("a100-1")
    assert play("site", "autumn", limit="a100-1").rc == 0
    assert cordoned() == set()
