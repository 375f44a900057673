"""One light node: its files on the host, its start, and the way into it."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from . import hardware
from .files import make_directory, remove_tree, write
from .image import Image
from .machines import MACHINES, Machine
from .processes import PATH, Holder

_NAMESPACES = ("--mount", "--pid", "--uts", "--ipc", "--net", "--cgroup")
# Enough for sshd, dpkg, Slurm and nftables. None of them reaches beyond the node's namespaces.
_CAPABILITIES = (
    *("audit_write", "chown", "dac_override", "fowner", "fsetid", "kill", "net_admin"),
    *("net_bind_service", "net_raw", "setfcap", "setgid", "setpcap", "setuid", "sys_chroot"),
    "sys_ptrace",
)
_CONFINE = (
    "setpriv",
    "--inh-caps=-all",
    "--bounding-set=-all," + ",".join(f"+{name}" for name in _CAPABILITIES),
)


class Node:
    def __init__(self, directory: Path, machine: Machine) -> None:
        self.machine = machine
        self.directory = directory
        # The node's own layer of its root file system.
        self.files = directory / "files"
        self.hardware = directory / "hardware"
        self.holder = Holder(directory)

    def prepare(self) -> None:
        hardware.generate(self.hardware, self.machine)
        hosts = "".join(f"{other.address} {other.name}\n" for other in MACHINES.values())
        write(self.files / "etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n{hosts}")
        write(self.files / "etc/hostname", f"{self.machine.name}\n")
        if self.machine.model.vendor_card:
            stand_in = (Path(__file__).parent / "vendor_kmod.py").read_text()
            for name in ("modprobe", "modinfo"):
                write(self.files / "usr/local/sbin" / name, stand_in, 0o755)

    def start(self, image: Image) -> None:
        """Create the node's namespaces. It boots when its holder is released."""
        if image.archive:
            source = "deb [trusted=yes] file:/srv/lab-archive ./\n"
            write(self.files / "etc/apt/sources.list.d/lab-archive.list", source)
        renders = [each["render"] for each in hardware.describe_vendor_functions(self.machine)]
        nvidia = [f"nvidia{suffix}" for suffix in ("ctl", *self.machine.model.minors)]
        shared = self.directory.parents[1] / "shared"
        make_directory(shared)
        settings = {
            "shared": str(shared),
            "name": self.machine.name,
            "address": self.machine.address,
            "layers": [str(layer) for layer in image.layers],
            "repository": str(image.repository),
            "archive": str(image.archive or ""),
            "gpu_devices": [*nvidia, "kfd", *filter(None, renders)],
            "confine": _CONFINE,
        }
        write(self.directory / "boot.json", json.dumps(settings))
        self._launch()

    def start_blank(self) -> None:
        """Start a stopped node again, without anything that it has ever written."""
        for written in (self.directory / "scratch", self.hardware):
            remove_tree(written)
        hardware.generate(self.hardware, self.machine)
        self._launch()

    def _launch(self) -> None:
        unshare = ("unshare", *_NAMESPACES, "--propagation=private", "--fork", "--kill-child")
        script = Path(__file__).resolve().parent / "boot.py"
        self.holder.start(
            [*unshare, sys.executable, "-IS", str(script), str(self.directory / "boot.json")]
        )

    def command(self, shell_command: str) -> list[str]:
        """Return the host command that runs `shell_command` as the node's root."""
        return [
            *("nsenter", "--target", str(self.holder.running_pid()), *_NAMESPACES),
            *("/usr/bin/env", "-i", f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8", "USER=root"),
            *(*_CONFINE, "bash", "-c", shell_command),
        ]
