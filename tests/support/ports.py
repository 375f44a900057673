"""Listen on a lab node's ports, and knock on them from another."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from tests.lab import Lab

_LISTEN = """
import os, socket, sys, time
held = [
    socket.create_server((host, int(port)), family=socket.getaddrinfo(host, 0)[0][0])
    for host, _, port in (word.rpartition(":") for word in sys.argv[1:])
]
if child := os.fork():
    print(child)
else:
    os.closerange(0, 3)
    time.sleep(1800)
"""
_KNOCK = """
import socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), 3)
except TimeoutError:
    print("dropped")
except OSError:
    print("refused")
else:
    print("open")
"""


@contextmanager
def listening(lab: Lab, node: str, *places: str) -> Iterator[None]:
    """Each place is ADDRESS:PORT, where an IPv6 address has no brackets."""
    pid = lab.run(node, shlex.join(["python3", "-c", _LISTEN, *places])).stdout.strip()
    try:
        yield
    finally:
        lab.run(node, f"kill {pid}")


def knock(lab: Lab, node: str, address: str, port: int) -> str:
    """Return open, refused or dropped."""
    return lab.run(node, shlex.join(["python3", "-c", _KNOCK, address, str(port)])).stdout.strip()
