"""A lab in which one node is a virtual machine, and so can be reached only over SSH."""

from __future__ import annotations

import shlex
import subprocess

from ..lab import CommandError, Lab


class LabWithGuest(Lab):
    guest = ""

    def run(
        self, node: str, shell_command: str, check: bool = True, input: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        if node != self.guest:
            return super().run(node, shell_command, check, input)
        ssh = ["ssh", "-F", str(self.ssh_config), node, f"bash -c {shlex.quote(shell_command)}"]
        result = subprocess.run(ssh, input=input or "", capture_output=True, text=True)
        if check and result.returncode:
            raise CommandError(result.returncode, shell_command, result.stdout, result.stderr)
        return result

    def boot_id(self) -> str:
        """Return what tells this boot from any other, or "" while the machine does not answer."""
        ask = "cat /proc/sys/kernel/random/boot_id"
        return self.run(self.guest, ask, check=False).stdout.strip()
