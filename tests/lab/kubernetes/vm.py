"""Start a control plane in a light node, and a virtual machine that can join it as a worker."""

from __future__ import annotations

import argparse
import sys
from typing import Any

import yaml

from ..errors import LabError
from ..files import write
from ..lab import require_root, say
from ..vm.disk import SUITE, VM
from ..vm.lab import LabWithVm
from . import images
from .control_node import CONTROL, ControlLab
from .vm_disk import PCI_ID, build_disk

# Its hostname, and so its name in Kubernetes. In the inventory it is vm1.
NODE = "worker-a"
CARDS = 3
VENDOR = "qemu"


class WorkerLab(ControlLab, LabWithVm):
    hostname = NODE
    memory_mib = 3072
    devices = tuple(f"edu,addr={0x10 + index:#x}" for index in range(CARDS))

    def start(self) -> None:
        require_root()
        disk = build_disk(say)
        self.up([CONTROL], SUITE)
        try:
            write(self.inventory / "hosts.yml", yaml.safe_dump(self._inventory()))
            self.start_control_plane()
            self.plug_in_vm()
            self.boot_vm(disk)
        except BaseException:
            self.down()
            raise

    def reset(self) -> None:
        """Give the worker a fresh disk, and delete its Node. The ledger on ctl is kept."""
        require_root()
        self.boot_vm(build_disk(say))
        self.cluster.kubectl("delete", "node", NODE, "--ignore-not-found")

    def _inventory(self) -> dict[str, Any]:
        everyone = yaml.safe_load((self.inventory / "hosts.yml").read_text())["all"]
        variables = {k: v for k, v in everyone["vars"].items() if k.startswith("ansible_")}
        variables["ansible_timeout"] = 60
        # No driver's role and no probe has work for an ASIC.
        card = {"kind": "asic", "vendor": VENDOR, "family": "edu", "memory": "16GiB"}
        variables["motley_accelerators"] = {PCI_ID: {**card, "device_class": "uio"}}
        variables["motley_mirrors"] = {"kubernetes": False}
        variables["device_plugin_images"] = {VENDOR: images.plugin("first")}
        variables["device_plugin_resources"] = {VENDOR: images.RESOURCE}
        groups = {
            "kubernetes_control": everyone["children"]["slurm_controller"],
            "kubernetes_worker": {"hosts": {VM.name: {"ansible_host": VM.address}}},
        }
        return {"all": {"vars": variables, "children": groups}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.lab.kubernetes.vm", description=__doc__)
    parser.add_argument("--reset", action="store_true", help="only give the worker a fresh disk")
    arguments = parser.parse_args()
    try:
        WorkerLab().reset() if arguments.reset else WorkerLab().start()
    except LabError as error:
        sys.exit(f"lab: {error}")
