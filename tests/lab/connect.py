"""ssh's ProxyCommand: connect from inside the lab's network, and hand ssh the socket."""

from __future__ import annotations

import ctypes
import os
import socket
import sys
from pathlib import Path

_CLONE_NEWNET = 0x40000000
_TIMEOUT_S = 5


def _enter_network(directory: Path) -> None:
    pid, started, boot = (directory / "process").read_text().split()
    with open(f"/proc/{pid}/ns/net") as namespace:
        # Not through processes.py, whose imports would slow every connection.
        now = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
        if (now, Path("/proc/sys/kernel/random/boot_id").read_text().strip()) != (started, boot):
            raise OSError("the lab is down")
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
            raise OSError(os.strerror(ctypes.get_errno()))


def main(directory: str, address: str, port: str) -> None:
    try:
        _enter_network(Path(directory))
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with socket.socket(family) as connection:
            socket.inet_pton(family, address)  # A name would be looked up outside the lab.
            connection.settimeout(_TIMEOUT_S)
            connection.connect((address, int(port)))
            connection.settimeout(None)
            socket.send_fds(socket.socket(fileno=1), [b"\0"], [connection.fileno()])
    except OSError as error:
        sys.exit(f"ssh: connect to host {address} port {port}: {error.strerror or error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
