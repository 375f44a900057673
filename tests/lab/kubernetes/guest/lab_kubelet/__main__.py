"""The command line, and the watch on the node's pods."""

from __future__ import annotations

import argparse
import os
import signal
import socket
import sys
import time
from pathlib import Path
from threading import Thread

from .api import Api, ApiError, Object, complain
from .devices import Devices, is_plugin
from .logs import LogServer
from .node import Node
from .pod import Pod


def _arguments(version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="kubelet", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"Kubernetes {version}")
    parser.add_argument("--kubeconfig", type=Path, required=True)
    parser.add_argument("--node-ip", required=True)
    parser.add_argument("--hostname-override", default=socket.gethostname().lower())
    parser.add_argument("--port", type=int, default=10250)
    parser.add_argument("--root-dir", type=Path, default=Path("/var/lib/kubelet"))
    parser.add_argument("--lab-gpus", type=Path, default=Path("/proc/driver/nvidia/gpus"))
    return parser.parse_known_args()[0]


def _turn(pod: Object) -> tuple[bool, bool, str]:
    """After a restart, what runs already gets its devices back before anything new asks."""
    started = pod["status"]["phase"] == "Running"
    return not started, not is_plugin(pod), pod["metadata"]["creationTimestamp"]


def _follow(node: Node, pods: dict[str, Pod], logs: Path) -> None:
    def see(pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        if uid in pods:
            pods[uid].update(pod)
        else:
            pods[uid] = Pod(node, pod, logs)
            Thread(target=pods[uid].run, daemon=True).start()

    path = f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node.name}"
    listed = node.api.call("GET", path)
    for uid in set(pods) - {pod["metadata"]["uid"] for pod in listed["items"]}:
        pods.pop(uid).forget()
    for pod in sorted(listed["items"], key=_turn):
        see(pod)
    for event in node.api.watch(path, listed["metadata"]["resourceVersion"]):
        if event["type"] == "DELETED":
            pods.pop(event["object"]["metadata"]["uid"]).forget()
        else:
            see(event["object"])


def main() -> None:
    version = f"v{os.environ['LAB_KUBELET_VERSION']}"
    arguments = _arguments(version)
    api, devices, root = Api(arguments.kubeconfig), Devices(arguments.lab_gpus), arguments.root_dir
    pods: dict[str, Pod] = {}
    server = LogServer((arguments.node_ip, arguments.port), root / "pki", api.authority, pods)
    port = server.server_address[1]
    node = Node(api, devices, arguments.hostname_override, arguments.node_ip, port, version)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    node.register()
    Thread(target=server.serve_forever, args=[3600], daemon=True).start()
    Thread(target=node.keep_alive, daemon=True).start()
    try:
        while True:
            try:
                _follow(node, pods, root / "logs")
            except ApiError as error:
                complain(error)
                time.sleep(2)
    finally:
        for pod in pods.values():
            for container in pod.containers.values():
                container.send(signal.SIGKILL)


if __name__ == "__main__":
    main()
