"""Light nodes that also have IPv6, and a node without a disk that has nothing else."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from .. import bmc
from ..errors import LabError, call
from ..files import write
from ..machines import MACHINES
from ..vm.access import LabWithGuest
from .machine import NODE, DisklessMachine

NAME = NODE.name
NODES = ("ctl", "boot", "boot2", "cpu1", "cpu2")
_PACKAGES = Path(__file__).with_name("packages.txt")
_BOOT_S = 900


class DisklessLab(LabWithGuest):
    guest = NAME

    def start(self, nodes: Sequence[str] = NODES) -> None:
        """Start the light nodes afresh. The diskless one is plugged in, with its power off."""
        lines = _PACKAGES.read_text().splitlines()
        self.up(nodes, packages=[line for line in lines if not line.startswith("#")])
        try:
            self._add_ipv6()
            call(*self.enter_network, "ip", "tuntap", "add", "dev", NAME, "mode", "tap")
            call(*self.enter_network, "ip", "link", "set", "dev", NAME, "master", "br0", "up")
            write(self.inventory / "hosts.yml", yaml.safe_dump(self._inventory()))
            self.start_bmcs()
        except BaseException:
            self.down()
            raise

    @property
    def enter_network(self) -> tuple[str, ...]:
        return self._network.enter

    @property
    def machine(self) -> DisklessMachine:
        return DisklessMachine(self.state, self.enter_network)

    def start_bmcs(self) -> None:
        """Give the diskless node a Redfish BMC, and the other compute nodes IPMI ones."""
        root, enter = Path(__file__).resolve().parents[3], self.enter_network
        hook = ["env", "-C", str(root), sys.executable, "-m", f"{__package__}.switch", self.name]
        for node in (NODE, *(MACHINES[name] for name in self.nodes if MACHINES[name].pool)):
            home = self.state / "vms" / f"{node.name}-bmc"
            if node is NODE:
                found = bmc.start_redfish(home, "fd77::1", 8443, hook, [NAME], enter)
            else:
                found = bmc.start_ipmi(home, "fd77::1", 6200 + node.number, hook, node.name, enter)
            write(self.inventory / "host_vars" / node.name / "bmc.yml", yaml.safe_dump(found))

    def power_off(self) -> None:
        self.machine.power_off()
        self._ssh.close_connections(NODE.address6)

    def await_boot(self, before: str = "") -> None:
        deadline = time.monotonic() + _BOOT_S
        while self.boot_id() in ("", before):
            if time.monotonic() > deadline:
                raise LabError(f"{NAME} did not boot:\n{self.machine.console()[-3000:]}")
            time.sleep(2)

    def _add_ipv6(self) -> None:
        add = "ip address add {}/64 dev {} nodad"
        call(*self.enter_network, *add.format("fd77::1", "br0").split())
        known = self.ssh_config.with_name("known_hosts")
        keys = dict(line.split(" ", 1) for line in known.read_text().splitlines())
        machines = [MACHINES[name] for name in self.nodes]
        write(known, "".join(f"{m.address},{m.address6} {keys[m.address]}\n" for m in machines))
        for machine in machines:
            self.run(machine.name, add.format(machine.address6, "eth0"))
        # Its key is new at first, and must then stay. An emulated processor is slow to answer.
        patient = (
            f"Host {NAME} {NODE.address6}\n  HostName {NODE.address6}\n"
            "  StrictHostKeyChecking accept-new\n  ServerAliveCountMax 15\n  ConnectTimeout 60\n"
        )
        write(self.ssh_config, patient + self.ssh_config.read_text())

    def _inventory(self) -> dict[str, Any]:
        inventory: dict[str, Any] = yaml.safe_load((self.inventory / "hosts.yml").read_text())
        groups = inventory["all"]["children"]
        for group in groups.values():
            for name, variables in group["hosts"].items():
                variables["ansible_host"] = MACHINES[name].address6
        inventory["all"]["vars"].update(ansible_timeout=60, boot_server_interface="eth0")
        node = {"ansible_host": NODE.address6, "motley_boot_mac": NODE.mac, "motley_pool": "net"}
        groups["slurm_compute"]["hosts"][NAME] = node
        groups["diskless"] = {"hosts": {NAME: {}}}
        return inventory
