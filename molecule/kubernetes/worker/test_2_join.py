import base64

import pytest

from tests.lab.kubernetes import images
from tests.lab.kubernetes.client import until
from tests.lab.kubernetes.vm import CARDS, NODE
from tests.lab.kubernetes.vm_disk import CNI_DIRECTORY, POD_SUBNET
from tests.lab.vm import NAME

_WATCH = (
    "setsid kubectl --kubeconfig=/etc/kubernetes/admin.conf get secrets --namespace=kube-system "
    """--watch-only --output=jsonpath='{.data.token-secret}{"\\n"}' >/root/tokens 2>&1 & echo $!"""
)


@pytest.fixture(scope="module")
def joined(lab, play):
    """The run that joins the worker, and the secret of each token that it made."""
    watcher = lab.run("ctl", _WATCH).stdout.strip()
    run = play("site", "autumn", diff=True, verbosity=3)
    return run, set(lab.run("ctl", f"kill {watcher}; cat /root/tokens").stdout.split())


def test_the_worker_joins_under_its_hostname_with_all_its_cards(joined, cluster, vm):
    run, _ = joined
    assert run.rc == 0
    (node,) = cluster.get("nodes")
    assert node["metadata"]["name"] == NODE != NAME
    assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.33.4"
    surveys = [r["res"]["survey"] for r in run.results() if "survey" in r["res"]]
    found = len(surveys[-1]["hardware"]["accelerators"])
    assert int(node["status"]["allocatable"][images.RESOURCE]) == found == CARDS
    assert node["metadata"]["labels"]["motley.cluster/release"] == "autumn"
    assert not node["spec"].get("unschedulable")
    assert [taint["key"] for taint in node["spec"]["taints"]] == [images.RESOURCE]
    for name in ("containerd", "kubelet"):
        assert vm.service(name).is_enabled
    assert "kubelet" in vm.check_output("apt-mark showhold").split()


def test_the_token_was_shown_nowhere_and_is_gone(joined, cluster, vm):
    run, encoded = joined
    assert encoded
    journal = vm.check_output("journalctl --output=cat")
    for text in (*encoded, *(base64.b64decode(each).decode() for each in encoded)):
        assert not run.reveals(text)
        assert text not in journal
        assert vm.run(f"grep -rF {text} /etc /var/lib/kubelet/*.* /var/lib/motley").stdout == ""
    assert cluster.get("secrets", "--namespace=kube-system") == []


@pytest.fixture(scope="module")
def job(joined, lab, start_job):
    yield start_job("first")
    lab.cluster.kubectl("delete", "job", "first", "--cascade=foreground")


@pytest.fixture
def undisturbed(job, cluster, cards_of):
    """After the test, the job's first container must still run, and open the same card."""
    before = cards_of(job)
    assert before
    yield
    now = cluster.get("pod", job["metadata"]["name"])
    (first,), (last,) = (pod["status"]["containerStatuses"] for pod in (job, now))
    assert (last["containerID"], last["state"]) == (first["containerID"], first["state"])
    assert cards_of(job) == before


def test_a_pod_gets_one_card(job, cards_of):
    assert job["spec"]["nodeName"] == NODE
    assert len(cards_of(job)) == 1


def test_containerd_follows_both_the_sites_settings_and_motleys(job, vm):
    assert f'conf_dir = "{CNI_DIRECTORY}"' in vm.file("/etc/containerd/config.toml").content_string
    assert job["status"]["podIP"].startswith(f"{POD_SUBNET}.")
    # Only the systemd driver makes a scope of a container.
    container = job["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    assert vm.service(f"cri-containerd-{container}.scope").is_running


@pytest.mark.usefixtures("undisturbed")
def test_a_second_run_changes_and_restarts_nothing(play, vm):
    daemons = "systemctl show --property=InvocationID containerd kubelet"
    before = vm.check_output(daemons)
    run = play("site", "autumn")
    assert (run.rc, run.changed) == (0, [])
    assert vm.check_output(daemons) == before


@pytest.mark.usefixtures("undisturbed")
@pytest.mark.parametrize("command", ["daemon-reload", "restart containerd"])
def test_a_pod_keeps_its_card_through_systemctl(vm, cluster, job, command):
    vm.check_output(f"systemctl {command}")
    probe = ("exec", job["metadata"]["name"], "--", "true")
    until(lambda: cluster.attempt(*probe).returncode == 0, "the runtime")


@pytest.mark.usefixtures("undisturbed")
def test_a_pod_keeps_its_card_while_the_plugin_is_replaced(cluster):
    where = "--namespace=motley-system"
    (old,) = cluster.get("pods", where)
    cluster.kubectl("delete", "pod", old["metadata"]["name"], where)
    (new,) = until(lambda: cluster.get("pods", where), "a new plugin")
    logs = ("logs", new["metadata"]["name"], where)
    until(lambda: "Registered" in cluster.attempt(*logs).stdout, "its registration")
