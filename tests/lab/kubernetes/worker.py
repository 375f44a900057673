"""The files of a worker that has joined, where kubeadm puts them, and of its stand-in kubelet."""

from __future__ import annotations

from pathlib import Path

import yaml

from . import pki
from .control_plane import ControlPlane, kubelet_configuration

GUEST = Path(__file__).parent / "guest"
PROGRAM = Path("/usr/bin/kubelet")
# Through this link to Python, the process's name is kubelet too.
INTERPRETER = Path("/usr/lib/motley-lab/kubelet")
_UNIT = """\
[Unit]
Description=Stand-in kubelet

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf \
--config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS

[Install]
WantedBy=multi-user.target
"""


def credentials(plane: ControlPlane, name: str, root: Path = Path("/")) -> dict[Path, str]:
    user, keys = f"system:node:{name}", root / "var/lib/kubelet/pki"
    client = pki.client(plane.ca, user, "system:nodes")
    server = pki.server(plane.ca, name, [name])
    current = keys / "kubelet-client-current.pem"
    both = dict.fromkeys(("client-certificate", "client-key"), str(current))
    return {
        root / "etc/kubernetes/kubelet.conf": plane.kubeconfig(user, both),
        root / "etc/kubernetes/pki/ca.crt": plane.ca.certificate,
        current: client.certificate + client.key,
        keys / "kubelet.crt": server.certificate,
        keys / "kubelet.key": server.key,
    }


def program(version: str) -> dict[Path, str]:
    start = f'exec -a {PROGRAM} {INTERPRETER} -Im lab_kubelet "$@"'
    return {PROGRAM: f"#!/bin/bash\nexport LAB_KUBELET_VERSION={version}\n{start}\n"}


def service(address: str, name: str | None) -> dict[Path, str]:
    """`name` is the Node's, where it is not the host's."""
    flags = f"--node-ip={address}" + (f" --hostname-override={name}" if name else "")
    library = Path("/usr/lib/python3/dist-packages")
    return {
        **{library / p.relative_to(GUEST): p.read_text() for p in GUEST.glob("lab_kubelet/*.py")},
        Path("/usr/lib/systemd/system/kubelet.service"): _UNIT,
        Path("/var/lib/kubelet/kubeadm-flags.env"): f'KUBELET_KUBEADM_ARGS="{flags}"\n',
        Path("/var/lib/kubelet/config.yaml"): yaml.safe_dump(kubelet_configuration()),
    }
