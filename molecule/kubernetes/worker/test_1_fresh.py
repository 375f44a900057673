"""What must leave a new worker, and the cluster, as they are."""

import pytest

from tests.lab.vm import NAME

_FILES = "find /etc /usr/bin /usr/local /var/lib/{dpkg,kubelet,motley} -printf '%p %m %s %T@\\n'"
_OBJECTS = "nodes,namespaces,daemonsets,certificatesigningrequests"


@pytest.fixture(autouse=True)
def unchanged(lab, cluster):
    def state():
        files = [lab.run(host, _FILES, check=False).stdout.splitlines() for host in (NAME, "ctl")]
        assert all(files)
        return *map(set, files), cluster.kubectl("get", _OBJECTS, "-A", "--output=name")

    before = state()
    yield
    assert state() == before


def test_check_mode_finishes_and_shows_what_would_change(play, cluster):
    run = play("site", "autumn", check=True, diff=True)
    assert run.rc == 0
    for line in ("+containerd", "+kubelet 1.33.4-1.1", "+++ after: DaemonSet/qemu-device-plugin"):
        assert line in run.stdout
    assert cluster.get("secrets", "--namespace=kube-system") == []


def test_an_expired_token_is_refused_and_not_shown(play, cluster):
    token = cluster.add_token(-60)
    run = play("site", "autumn", {"kubelet_token": token}, verbosity=3)
    assert (run.rc, run.changed) == (2, [])
    assert "kubelet_token" in run.errors
    assert "expired" in run.errors
    assert not run.reveals(token.partition(".")[2])


def test_an_api_server_that_the_worker_cannot_reach_is_refused(play):
    run = play("site", "autumn", {"kubelet_api_server": "10.77.0.11:6444"})
    assert (run.rc, run.changed) == (2, [])
    assert NAME in run.errors
    assert "https://10.77.0.11:6444" in run.errors


def test_a_kubelet_newer_than_the_control_plane_is_refused(play):
    run = play("site", "future")
    assert (run.rc, run.changed) == (2, [])
    assert "kubelet 1.35.0 is newer than the API server" in run.errors
