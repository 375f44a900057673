"""What the role `kubelet` asks of a real API server. Every host is this one; none changes."""

import socket
import sys

import pytest
import yaml
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import cluster as asked
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import join
from ansible_collections.motley.cluster.plugins.module_utils.kubernetes.kubectl import Kubectl

from tests.lab.kubernetes import pki
from tests.lab.kubernetes.client import until
from tests.support.kubernetes import control_plane
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="module")
def cluster():
    with control_plane() as cluster:
        yield cluster


@pytest.fixture
def kubectl(cluster, monkeypatch):
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    return Kubectl()


@pytest.fixture
def closed():
    """An address that is this test's, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def check(cluster, tmp_path):
    def check(workers, **variables):
        usual = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "kubelet_node_name": "{{ inventory_hostname }}",
            "kubelet_api_server": cluster.plane.url,
        }
        groups = {"kubernetes_control": {"ctl": {}}, "kubernetes_worker": workers}
        children = {name: {"hosts": hosts} for name, hosts in groups.items()}
        inventory = {"all": {"vars": {**usual, **variables}, "children": children}}
        (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
        tasks = [
            {"ansible.builtin.import_role": {"name": f"motley.cluster.{role}", "tasks_from": name}}
            for role, name in (("discovery", "host"), ("kubelet", "check"))
        ]
        play = {"hosts": "kubernetes_worker", "gather_facts": False, "tasks": tasks}
        env = {**cluster.env, "PATH": f"{sys.prefix}/bin:{cluster.env['PATH']}"}
        return run_playbook(None, [play], inventory=tmp_path / "hosts.yml", env=env, verbosity=3)

    return check


def test_good_workers_pass_and_no_secret_shows(check, cluster):
    token = cluster.add_token()
    mirrors = {"docker.io": "https://me:hunter2@mirror.invalid"}
    run = check({"a": {"kubelet_token": token}, "b": {"container_runtime_mirrors": mirrors}})
    assert (run.rc, run.changed) == (0, [])
    assert not run.reveals(token.split(".")[1])
    assert not run.reveals("hunter2")


def test_every_workers_fault_is_named_at_once(check, cluster, closed):
    expired = cluster.add_token(-60)
    cluster.add_node("taken")
    elsewhere = {"status": {"nodeInfo": {"machineID": "other", "systemUUID": "other"}}}
    cluster.patch("node", "taken", elsewhere, "--subresource=status")
    faults = {
        "expired": (
            {"kubelet_token": expired},
            f"kubelet_token, whose id is {expired[:6]}, expired",
        ),
        "far": ({"kubelet_api_server": closed}, f"The API server at {closed} cannot be reached"),
        "new": ({"motley_release": "next"}, "kubelet 1.35.0 is newer than the API server"),
        "old": ({"kubelet_version": "v1.30.1"}, "kubelet 1.30.1 is more than 3 minor versions"),
        "taken": ({}, "The Node taken is another machine's"),
    }
    run = check(
        {"good": {}, **{host: variables for host, (variables, _) in faults.items()}},
        motley_releases={"next": {"kubelet": {"version": "1.35.0"}}},
    )
    assert run.rc == 2
    for host, (_, message) in faults.items():
        assert f"{host}: {message}" in run.errors
    assert "good:" not in run.errors
    assert not run.reveals(expired.split(".")[1])


def test_a_server_that_the_control_host_cannot_reach(check, cluster, closed, tmp_path):
    path = tmp_path / "kubeconfig"
    path.write_text(cluster.kubeconfig.read_text().replace(cluster.plane.url, closed))
    run = check({"a": {}}, motley_kubeconfig=str(path))
    assert run.rc == 2
    assert "ctl: kubectl cannot use the API server" in run.errors


def test_a_token_may_ask_for_a_certificate_until_it_is_dropped(cluster, kubectl, tmp_path):
    plan = {**asked.describe(kubectl), "server": cluster.plane.url}
    token = asked.make_token(kubectl, "a", 60)
    (tmp_path / "ca").write_text(plan["ca"])
    (tmp_path / "empty").write_text("")
    who = (f"--kubeconfig={tmp_path}/empty", f"--server={plan['server']}", f"--token={token}")
    may = ("auth", "can-i", "create", "certificatesigningrequests.certificates.k8s.io")

    def is_allowed():
        answer = cluster.attempt(*who, f"--certificate-authority={tmp_path}/ca", *may)
        return answer.stdout.strip() == "yes"

    until(is_allowed, "the token")
    assert asked.token_fault(kubectl, token) is None
    assert "differs from the cluster's" in asked.token_fault(kubectl, f"{token[:7]}{'0' * 16}")
    asked.drop_token(kubectl, token[:6])
    assert "is unknown to the cluster" in asked.token_fault(kubectl, token)
    until(lambda: not is_allowed(), "the token's end")


def test_dns_follows_the_cluster(cluster, kubectl):
    def settings(name, key, content):
        metadata = {"name": name, "namespace": "kube-system"}
        data = {key: yaml.safe_dump(content)}
        kubectl.apply(
            [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}]
        )
        return asked.describe(kubectl)["settings"]

    theirs = {"clusterDNS": ["169.254.25.10"], "clusterDomain": "site.example"}
    assert settings("kubelet-config", "kubelet", {**theirs, "cgroupDriver": "cgroupfs"}) == theirs
    settings("kubelet-config", "kubelet", {})
    spec = {"clusterIP": "10.96.0.3", "ports": [{"port": 53}]}
    metadata = {"name": "coredns", "namespace": "kube-system"}
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    found = settings("kubeadm-config", "ClusterConfiguration", {"networking": {"dnsDomain": "k.s"}})
    assert found == {"clusterDNS": ["10.96.0.3"], "clusterDomain": "k.s"}


def test_a_reinstalled_machines_node_is_tainted_once(cluster, kubectl):
    own = {"key": "site", "effect": "NoSchedule"}
    cluster.add_node("again", taints=[own], version="1.33.4")
    for name in ("again", "again", "absent"):
        asked.taint_if_there(kubectl, name)
    assert cluster.get("node", "again")["spec"]["taints"] == [own, join.TAINT]
    assert asked.await_node(kubectl, "again", "1.34.3", 0) == "1.33.4"
    assert asked.await_node(kubectl, "absent", "1.34.3", 0) is None


def test_a_server_with_another_ca_is_refused(cluster, kubectl):
    assert join.unreachable(cluster.plane.url, asked.describe(kubectl)["ca"]) is None
    other = pki.authority().certificate
    assert "is refused here" in join.unreachable(cluster.plane.url, other)
