"""The VM worker's disk: Debian 13 with a site's own settings, and no containerd or kubelet."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from ..vm.disk import Disk
from . import images, packages

# QEMU's teaching device. The kernel's generic driver gives each a character device.
PCI_ID = "1234:11e8"
CNI_DIRECTORY = "/etc/site/cni"
POD_SUBNET = "10.88.0"
SITE_CONFIG = f"""\
# The site's own network.
version = 2

[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "{CNI_DIRECTORY}"
"""
# Debian testing's package, unpacked. Its programs are in usr/bin.
CONTAINERD_2 = "/opt/containerd-2"
_NETWORK = {"type": "ptp", "ipam": {"type": "host-local", "subnet": f"{POD_SUBNET}.0/24"}}
_INSTALLED = (
    *("containernetworking-plugins", "iptables", "libseccomp2", "linux-image-cloud-amd64"),
    "mount",
)
_FILES = {
    "etc/containerd/config.toml": SITE_CONFIG,
    f"{CNI_DIRECTORY[1:]}/10-site.conflist": json.dumps(
        {"cniVersion": "1.0.0", "name": "site", "plugins": [_NETWORK]}
    ),
    # sshd would shut out a client whose first logins timed out.
    "etc/ssh/sshd_config.d/patient.conf": "PerSourcePenalties no\n",
    "etc/systemd/system/lab-cards.service": (
        "[Unit]\nBefore=ssh.service kubelet.service\n"
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=modprobe uio_pci_generic\n"
        f"ExecStart=sh -c 'echo {PCI_ID.replace(':', ' ')} "
        ">/sys/bus/pci/drivers/uio_pci_generic/new_id'\n"
        "[Install]\nWantedBy=multi-user.target\n"
    ),
    # In place of a registry.
    "etc/systemd/system/lab-images.service": (
        "[Unit]\nAfter=containerd.service\nBefore=kubelet.service\n"
        "ConditionPathExists=!/var/lib/containerd/lab-images\n"
        "[Service]\nType=oneshot\nRestart=on-failure\n"
        "ExecStart=ctr --namespace k8s.io images import /srv/lab-images/images.tar\n"
        "ExecStart=touch /var/lib/containerd/lab-images\n"
        "[Install]\nWantedBy=containerd.service\n"
    ),
}


def build_disk(say: Callable[[str], None]) -> Path:
    say("Gathering the worker's packages and images. They are made once.")
    trees = {
        "srv/lab-images": images.directory(),
        CONTAINERD_2[1:]: packages.unpacked("testing", "containerd"),
    }
    commands = ("systemctl enable lab-cards lab-images",)
    disk = Disk(packages.SUITE, packages.repository(), _INSTALLED, _FILES, commands, trees)
    return disk.build(say)
