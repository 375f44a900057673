"""The diskless node: QEMU with UEFI or BIOS, a TPM, and one NIC on the lab's bridge."""

from __future__ import annotations

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import LabError
from ..files import make_directory
from ..machines import MACHINES, Machine
from ..processes import Holder
from ..vm.lab import accelerator

NODE = Machine("net1", 92, MACHINES["ctl"].model)
MEMORY_MIB = 2048
_OVMF = Path("/usr/share/OVMF")


class DisklessMachine:
    """Its TPM and its firmware's variables outlast a loss of power, and nothing else does."""

    def __init__(self, state: Path, enter_network: Sequence[str]) -> None:
        self._qemu = state / "vms" / NODE.name
        self._tpm = state / "vms" / f"{NODE.name}-tpm"
        self._enter = enter_network

    @property
    def is_on(self) -> bool:
        return Holder(self._qemu).pid is not None

    def console(self) -> str:
        path = self._qemu / "console"
        return path.read_text(errors="replace") if path.exists() else ""

    def power_off(self) -> None:
        for directory in (self._qemu, self._tpm):
            Holder(directory).stop()

    def power_on(self, bios: bool = False) -> None:
        if self.is_on:
            return
        self.power_off()
        socket = self._start_tpm()
        make_directory(self._qemu)
        nic = f"virtio-net-pci,netdev=lab,mac={NODE.mac},addr=4,bootindex=0"
        self._start(
            self._qemu,
            *("qemu-system-x86_64", "-machine", "q35", *accelerator(), "-m", str(MEMORY_MIB)),
            *("-nodefaults", "-display", "none", "-serial", "chardev:console"),
            *("-chardev", f"file,id=console,path={self._qemu}/console,append=on"),
            *("-netdev", f"tap,id=lab,ifname={NODE.name},script=no,downscript=no"),
            # Without QEMU's own iPXE, so that the firmware must fetch the boot server's.
            *(("-device", nic) if bios else ("-device", f"{nic},romfile=", *self._uefi())),
            *("-device", "virtio-rng-pci", "-device", "tpm-tis,tpmdev=tpm"),
            *("-chardev", f"socket,id=tpm,path={socket}", "-tpmdev", "emulator,id=tpm,chardev=tpm"),
        )

    def _uefi(self) -> list[str]:
        variables = self._qemu / "variables.fd"
        if not variables.exists():
            shutil.copy(_OVMF / "OVMF_VARS_4M.fd", variables)
        return [
            *("-drive", f"if=pflash,format=raw,readonly=on,file={_OVMF}/OVMF_CODE_4M.fd"),
            *("-drive", f"if=pflash,format=raw,file={variables}"),
            # It would wait a minute for DHCPv4 at every boot.
            *("-fw_cfg", "name=opt/org.tianocore/IPv4PXESupport,string=n"),
        ]

    def _start_tpm(self) -> Path:
        make_directory(self._tpm)
        socket = self._tpm / "socket"
        socket.unlink(missing_ok=True)
        self._start(
            self._tpm,
            *("swtpm", "socket", "--tpm2", "--tpmstate", f"dir={self._tpm}"),
            *("--ctrl", f"type=unixio,path={socket}", "--terminate"),
        )
        deadline = time.monotonic() + 30
        while not socket.exists():
            if time.monotonic() > deadline:
                raise LabError(f"swtpm did not start:\n{(self._tpm / 'log').read_text()}")
            time.sleep(0.1)
        return socket

    def _start(self, directory: Path, *command: str) -> None:
        holder = Holder(directory)
        waiting = ("sh", "-c", 'echo $$; read _ && exec "$@" >&2', "sh")
        try:
            holder.start([*self._enter, *waiting, *command])
            holder.record()
            holder.release()
        finally:
            holder.close_pipes()
