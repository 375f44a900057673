"""A real Kubernetes control plane on loopback. `python -m tests.support.kubernetes` runs one."""

import argparse
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

import pytest

from tests.lab import LabError
from tests.lab.files import write
from tests.lab.kubernetes import binaries, worker
from tests.lab.kubernetes.client import Client, until
from tests.lab.kubernetes.control_plane import ControlPlane

_ROOM = {"cpu": "32", "memory": "512Gi", "ephemeral-storage": "100Gi", "pods": "110"}


def _free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _ready():
    now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    return {"type": "Ready", "status": "True", "lastTransitionTime": now}


def _quantities(resources):
    return {name: str(amount) for name, amount in (resources or {}).items()}


class Cluster(Client):
    def __init__(self, directory, scheduler, controllers):
        super().__init__(self._kubectl)
        port, *etcd_ports = _free_ports(3)
        self.directory = directory
        self.plane = ControlPlane(
            "127.0.0.1",
            port,
            tuple(etcd_ports),
            directory,
            directory / "etcd",
            scheduler,
            controllers,
            # Nothing renews the lease of a node from add_node.
            grace_s=86400,
        )
        self.kubeconfig = self.plane.admin_conf
        self.bin = directory / "bin"
        self._processes = {}

    @property
    def env(self):
        """The variables with which a plain `kubectl` reaches this cluster."""
        return {
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "cache"),
        }

    def add_node(self, name, allocatable=None, labels=None, taints=(), version=binaries.VERSION):
        """Register a Ready node that has no kubelet."""
        room = {**_ROOM, **_quantities(allocatable)}
        usual = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {**usual, **(labels or {})}},
            "status": {
                "capacity": room,
                "allocatable": room,
                "conditions": [_ready()],
                "nodeInfo": {"kubeletVersion": f"v{version}"},
            },
        }
        self.kubectl("create", "--raw", "/api/v1/nodes", "-f", "-", body=node)
        # This also removes the taint not-ready, which every new node gets.
        return self.patch("node", name, {"spec": {"taints": list(taints)}})

    def add_worker(self, name, gpus=0, version=binaries.VERSION):
        """Run the lab's stand-in kubelet, and return the directory that lists its GPUs.

        Its pods' commands run on this machine.
        """
        root = self.directory / "workers" / name
        for path, text in worker.credentials(self.plane, name, root).items():
            write(path, text, 0o600)
        for index in range(gpus):
            write(root / f"gpus/{index}/information", f"GPU UUID: GPU-{name}-{index}\n")
        flags = {
            "kubeconfig": root / "etc/kubernetes/kubelet.conf",
            "root-dir": root / "var/lib/kubelet",
            "hostname-override": name,
            "node-ip": "127.0.0.1",
            "port": 0,
            "lab-gpus": root / "gpus",
        }
        argv = [sys.executable, "-Bm", "lab_kubelet", *(f"--{k}={v}" for k, v in flags.items())]
        variables = [f"PYTHONPATH={worker.GUEST}", f"LAB_KUBELET_VERSION={version}"]
        # It ends its pods' processes only if it gets the chance.
        self._spawn(f"kubelet-{name}", ["env", *variables, *argv], signal.SIGTERM)
        ready = '--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}'
        self._await(lambda: self.attempt("get", "node", name, ready).stdout == "True", name)
        self.patch("node", name, {"spec": {"taints": []}})
        return root / "gpus"

    def add_pod(
        self, name, node=None, limits=None, labels=None, namespace="default", owner=None, **spec
    ):
        """Create a pod. One on a node is Running and Ready. `owner` is (kind, name)."""
        container = {"name": "main", "image": "lab", "resources": {"limits": _quantities(limits)}}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "labels": labels or {}},
            "spec": {"containers": [container], "nodeName": node, **spec},
        }
        if owner:
            kind, called = owner
            version = "batch/v1" if kind == "Job" else "apps/v1"
            found = self.attempt("get", *owner, "-n", namespace, "-o=jsonpath={.metadata.uid}")
            reference = {"apiVersion": version, "kind": kind, "name": called, "controller": True}
            pod["metadata"]["ownerReferences"] = [{**reference, "uid": found.stdout or called}]
        path = f"/api/v1/namespaces/{namespace}/pods"
        made = json.loads(self.kubectl("create", "--raw", path, "-f", "-", body=pod))
        if not node:
            return made
        up = [
            {"name": each["name"], "ready": True, "state": {"running": {}}}
            for each in made["spec"]["containers"]
        ]
        status = {"phase": "Running", "conditions": [_ready()], "containerStatuses": up}
        return self.patch("pod", name, {"status": status}, "-n", namespace, "--subresource=status")

    def patch(self, kind, name, patch, *words):
        how = ("--type=merge", "--patch", json.dumps(patch), "--output=json")
        return json.loads(self.kubectl("patch", kind, name, *how, *words))

    def start(self):
        programs = binaries.directory()
        self.bin.mkdir()
        (self.bin / "kubectl").symlink_to(programs / "kubectl")
        for path, text in self.plane.files().items():
            write(path, text, 0o600)
        for name, arguments in self.plane.commands().items():
            self._spawn(name, [programs / name, *arguments])
            if name == "kube-apiserver":
                self._await(self.is_ready, "the API server")
                self.kubectl("create", "--validate=false", "-f", "-", body=self.plane.objects())
        if self.plane.controllers:
            self._await(self.admits_pods, "the controller manager")

    def stop(self):
        while self._processes:
            _, (process, ending) = self._processes.popitem()
            process.send_signal(ending)
            process.wait()

    def _kubectl(self, words, text):
        argv, env = [self.bin / "kubectl", *words], {**os.environ, **self.env}
        return subprocess.run(argv, input=text, env=env, capture_output=True, text=True)

    def _spawn(self, name, argv, ending=signal.SIGKILL):
        with (self.directory / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                # So that a test run that is killed leaves nothing running.
                ["setpriv", f"--pdeathsig={ending.name}", *argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._processes[name] = process, ending

    def _await(self, condition, what):
        def holds():
            for name, (process, _) in self._processes.items():
                if process.poll() is not None:
                    log = (self.directory / f"{name}.log").read_text()
                    raise LabError(f"{name} exited with {process.returncode}:\n{log[-3000:]}")
            return condition()

        until(holds, what, 180)


@contextmanager
def control_plane(scheduler=False, controllers=False):
    """Run etcd and the API server, and on request the scheduler and the controller manager."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH, and Kubernetes comes from conda-forge")
    if os.geteuid():
        pytest.skip("Kubernetes is kept in the lab's cache, which needs root")
    with tempfile.TemporaryDirectory(prefix="motley-kubernetes-") as directory:
        cluster = Cluster(Path(directory), scheduler, controllers)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


def _main():
    parser = argparse.ArgumentParser(description="Run a control plane until it is interrupted.")
    parser.add_argument("--scheduler", action="store_true")
    parser.add_argument("--controllers", action="store_true")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), control_plane(**vars(arguments)) as cluster:
        print(f"export KUBECONFIG={cluster.kubeconfig} PATH={cluster.bin}:$PATH", flush=True)
        signal.pause()


if __name__ == "__main__":
    try:
        _main()
    except (LabError, pytest.skip.Exception) as error:
        sys.exit(str(error))
