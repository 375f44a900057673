"""The three scripts that take iPXE to a kernel: its subnet's, its node's and its image's.

Each returns to the one before when it fails, and the first never ends.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import InputError
from ..netboot.protocol import IMAGES_URL, INITRD, KERNEL, hex_of
from ..part import Data

NODE_URL, IMAGE_URL = "/node.ipxe", "/image.ipxe"
_PAUSE_SECONDS = 10
# Milliseconds without progress.
_ASK, _FETCH = "--timeout 10000", "--timeout 60000"
# iPXE has no quoting. It expands ${...}, and reads #, ;, && and || as its own.
_WORD = re.compile(r"[A-Za-z0-9_][][A-Za-z0-9_.,:=/+@%!*-]*")


def words(arguments: Sequence[str]) -> str:
    for word in arguments:
        if not _WORD.fullmatch(word):
            raise InputError(
                f"iPXE cannot pass on the kernel argument {word!r}. Write name or name=value, "
                "without spaces, quotes, '$' or ';'."
            )
    return " ".join(arguments)


def _script(*lines: str) -> str:
    return "".join(f"{line}\n" for line in ("#!ipxe", *lines))


def _attempt(address: str) -> list[str]:
    # Whatever a failed attempt fetched would be handed to the next kernel as an initrd.
    return ["imgfree", f"chain {_ASK} {address} ||"]


def for_subnet(servers: Sequence[str]) -> str:
    """It comes by TFTP from the server that answered DHCP, and so needs no one nginx."""
    return _script(
        ":again",
        *(line for server in servers for line in _attempt(server + NODE_URL)),
        f"echo Motley: no boot server has an image for this node. Waiting {_PAUSE_SECONDS} s.",
        f"sleep {_PAUSE_SECONDS}",
        "goto again",
    )


def for_node(node: Data) -> str:
    lines = [f"set motley-node {words(node['identity'])}", f"set motley-args {words(node['args'])}"]
    lines += [f"sleep {node['delay']}"] if node["delay"] else []
    for turn, server in enumerate(node["servers"]):
        order = [*node["servers"][turn:], *node["servers"][:turn]]
        lines += [f"set motley-server {server}", f"set motley-servers {','.join(order)}"]
        lines += _attempt(server + IMAGE_URL)
    return _script(*lines, "exit 1")


def for_image(digest: str, arguments: Sequence[str]) -> str:
    base = f"${{motley-server}}{IMAGES_URL}/{hex_of(digest)}"
    # Under UEFI and an older iPXE, the kernel finds its initrd only by name.
    line = [f"initrd={INITRD}", f"motley.image={digest}", "motley.servers=${motley-servers}"]
    line += filter(None, ["${motley-node}", words(arguments), "${motley-args}"])
    return _script(
        f"kernel {_FETCH} {base}/{KERNEL} {' '.join(line)}",
        f"initrd {_FETCH} {base}/{INITRD}",
        "boot",
    )
