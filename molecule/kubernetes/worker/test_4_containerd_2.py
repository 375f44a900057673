"""The site moves to a containerd that is not the one on PATH, and writes its settings anew."""

from tests.lab.kubernetes.client import until
from tests.lab.kubernetes.vm import NODE
from tests.lab.kubernetes.vm_disk import CNI_DIRECTORY, CONTAINERD_2, POD_SUBNET
from tests.lab.vm import NAME

_IMPORTED = "/etc/containerd/site.toml"
_FILES = {
    "/etc/systemd/system/containerd.service.d/site.conf": (
        f"[Service]\nEnvironment=PATH={CONTAINERD_2}/usr/bin:/usr/sbin:/usr/bin\n"
        f"ExecStart=\nExecStart={CONTAINERD_2}/usr/bin/containerd\n"
    ),
    "/etc/containerd/config.toml": f'version = 3\nimports = ["{_IMPORTED}"]\n',
    # It has forgotten the cgroup driver.
    _IMPORTED: (
        'version = 3\n[plugins."io.containerd.cri.v1.runtime".cni]\n'
        f'bin_dirs = ["/usr/lib/cni"]\nconf_dir = "{CNI_DIRECTORY}"\n'
    ),
}


def test_the_running_daemons_format_is_matched(lab, play, cluster, vm, start_job, cards_of):
    older = start_job("older")
    card = cards_of(older)
    for path, text in _FILES.items():
        lab.run(NAME, f"install -D -m 644 /dev/stdin {path}", input=text)
    lab.run(NAME, "systemctl daemon-reload && systemctl restart containerd")

    run = play("site", "winter", diff=True)
    assert run.rc == 0
    assert "SystemdCgroup = true" in run.stdout
    text = vm.file(_IMPORTED).content_string
    assert text.startswith(_FILES[_IMPORTED])
    assert "io.containerd.grpc.v1.cri" not in text

    def runtime():
        return cluster.get("node", NODE)["status"]["nodeInfo"]["containerRuntimeVersion"]

    until(lambda: runtime().startswith("containerd://2."), "the Node to report containerd 2")
    newer = start_job("newer")
    assert newer["status"]["podIP"].startswith(f"{POD_SUBNET}.")
    container = newer["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    assert vm.service(f"cri-containerd-{container}.scope").is_running
    assert cards_of(older) == card != cards_of(newer)
