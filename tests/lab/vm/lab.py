"""A light controller, and one or two compute nodes under QEMU on the same bridge."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any

import yaml

from ..errors import LabError, call
from ..files import write
from ..lab import CommandError, Lab, require_root, say
from ..machines import MACHINES
from ..processes import Holder
from .disk import SUITE, VMS, build_disk

NAME, PEER = VMS
# In a pair, each is cabled to the one of the same name on the other machine.
_SPARE_SLOTS = range(5, 10)
SPARE_NICS = tuple(f"enp0s{slot}" for slot in _SPARE_SLOTS)
# Two identical cards, each in an IOMMU group of its own, and two that share one behind a bridge.
TWINS = ("0000:00:10.0", "0000:00:11.0")
SHARED = ("0000:01:01.0", "0000:01:02.0")
ROOT_DISK, NIC = "0000:00:02.0", "0000:00:04.0"
_DEVICES = (
    "intel-iommu,intremap=off",
    "virtio-blk-pci,drive=root,addr=2,bootindex=0",
    "virtio-blk-pci,drive=seed,addr=3",
    "virtio-rng-pci,addr=0x10",
    "virtio-rng-pci,addr=0x11",
    "pcie-pci-bridge,id=bridge,addr=0x12",
    "virtio-rng-pci,bus=bridge,addr=1",
    "virtio-rng-pci,bus=bridge,addr=2",
)
_BOOT_S = 900


def _accelerator() -> list[str]:
    virtualises = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    if virtualises and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host"]
    return ["-accel", "tcg,tb-size=512", "-cpu", "Nehalem"]


class VmLab(Lab):
    def start(self, pair: bool = False) -> None:
        """Start the controller and vm1 afresh, and for a pair vm2 too."""
        require_root()
        disk = build_disk(say, pair)
        names = [NAME, PEER] if pair else [NAME]
        self.up(["ctl"], SUITE)
        try:
            write(self.inventory / "hosts.yml", yaml.safe_dump(self._inventory(names)))
            for name in names:
                self._prepare(name, disk)
                self._power_on(name, self._cables(name) if pair else [])
                say(f"Booting {name}. Its console is in {self._directory(name) / 'console'}.")
            for name in names:
                self._await_boot(name, None)
        except BaseException:
            self.down()
            raise

    def run(
        self, node: str, shell_command: str, check: bool = True, input: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        if node not in VMS:
            return super().run(node, shell_command, check, input)
        ssh = ["ssh", "-F", str(self.ssh_config), node, f"bash -c {shlex.quote(shell_command)}"]
        result = subprocess.run(ssh, input=input or "", capture_output=True, text=True)
        if check and result.returncode:
            raise CommandError(result.returncode, shell_command, result.stdout, result.stderr)
        return result

    def boot_id(self, name: str = NAME) -> str:
        """Return what tells this boot from any other, or "" while the machine does not answer."""
        return self.run(name, "cat /proc/sys/kernel/random/boot_id", check=False).stdout.strip()

    def reboot(self, name: str = NAME) -> None:
        before = self.boot_id(name)
        self.run(name, "systemctl reboot", check=False)
        self._await_boot(name, before)

    def console(self, name: str = NAME) -> str:
        path = self._directory(name) / "console"
        return path.read_text(errors="replace") if path.exists() else ""

    def _directory(self, name: str) -> Path:
        return self.state / "vms" / name

    def _prepare(self, name: str, disk: Path) -> None:
        directory = self._directory(name)
        seed = directory / "seed"
        write(seed / "etc/hostname", f"{name}\n")
        hosts = "".join(f"{m.address} {m.name}\n" for m in (*VMS.values(), MACHINES["ctl"]))
        write(seed / "etc/hosts", f"127.0.0.1 localhost\n{hosts}")
        self._ssh.install_keys(VMS[name], seed)
        call("tar", "-C", seed, "-cf", directory / "seed.tar", "etc", "root")
        call("qemu-img", "create", "-fqcow2", "-Fraw", "-b", disk, directory / "disk.qcow2")
        # An emulated processor can be too busy to answer for a while.
        patient = (
            f"Host {name} {VMS[name].address}\n  HostName {VMS[name].address}\n"
            "  ServerAliveCountMax 60\n  ConnectTimeout 60\n"
        )
        write(self.ssh_config, patient + self.ssh_config.read_text())

    def _inventory(self, names: list[str]) -> dict[str, Any]:
        inventory: dict[str, Any] = yaml.safe_load((self.inventory / "hosts.yml").read_text())
        everyone = inventory["all"]
        # These nodes have cgroups, so Slurm keeps Motley's own settings.
        del everyone["vars"]["slurm_settings"], everyone["vars"]["slurm_cgroup_settings"]
        everyone["vars"]["ansible_timeout"] = 60
        hosts = {name: {"ansible_host": VMS[name].address} for name in names}
        everyone["children"]["slurm_compute"] = {"hosts": hosts}
        return inventory

    def _cables(self, name: str) -> list[str]:
        """Sockets, since a bridge would not pass LACP."""
        here, there = self._directory(name), self._directory(PEER if name == NAME else NAME)
        words = []
        for slot in _SPARE_SLOTS:
            mac = f"02:77:00:00:{slot:02x}:{VMS[name].mac[-2:]}"
            words += [
                "-netdev",
                f"dgram,id=spare{slot},local.type=unix,local.path={here}/cable{slot},"
                f"remote.type=unix,remote.path={there}/cable{slot}",
                "-device",
                # A bond runs LACP only over links that state their speed.
                f"virtio-net-pci,netdev=spare{slot},mac={mac},addr={slot},romfile=,"
                "speed=10000,duplex=full",
            ]
        return words

    def _power_on(self, name: str, more: list[str]) -> None:
        directory = self._directory(name)
        enter = ("nsenter", "--target", str(self._network.holder.running_pid()), "--net")
        call(*enter, "ip", "tuntap", "add", "dev", name, "mode", "tap")
        call(*enter, "ip", "link", "set", "dev", name, "master", "br0", "up")
        qemu = [
            *("qemu-system-x86_64", "-machine", "q35", *_accelerator(), "-m", "1536"),
            *("-nodefaults", "-display", "none", "-serial", f"file:{directory}/console"),
            *("-drive", f"id=root,if=none,cache=unsafe,file={directory}/disk.qcow2"),
            *("-drive", f"id=seed,if=none,format=raw,readonly=on,file={directory}/seed.tar"),
            *("-netdev", f"tap,id=lab,ifname={name},script=no,downscript=no"),
            *(word for device in _DEVICES for word in ("-device", device)),
            *("-device", f"virtio-net-pci,netdev=lab,mac={VMS[name].mac},addr=4,romfile="),
            *more,
        ]
        holder = Holder(directory)
        try:
            holder.start([*enter, "sh", "-c", 'echo $$; read _ && exec "$@" >&2', "sh", *qemu])
            holder.record()
            holder.release()
        finally:
            holder.close_pipes()

    def _await_boot(self, name: str, before: str | None) -> None:
        deadline = time.monotonic() + _BOOT_S
        while self.boot_id(name) in ("", before):
            if Holder(self._directory(name)).pid is None:
                raise LabError(f"QEMU ended:\n{(self._directory(name) / 'log').read_text()}")
            console = self.console(name)[-3000:]
            if time.monotonic() > deadline or "(initramfs)" in console[-30:]:
                raise LabError(f"{name} did not boot:\n{console}")
            time.sleep(2)
        self.run(name, "systemctl is-system-running --wait", check=False)
