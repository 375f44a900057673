"""Write the kernel's "newc" archives, which need no device node or owner on the builder."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple


class Member(NamedTuple):
    name: str
    data: bytes = b""
    mode: int = stat.S_IFREG | 0o644
    device: tuple[int, int] = (0, 0)


def _record(inode: int, member: Member) -> bytes:
    name = member.name.encode() + b"\0"
    fields = (inode, member.mode, 0, 0, 1, 0, len(member.data), 0, 0, *member.device, len(name), 0)
    head = b"070701" + b"".join(b"%08X" % field for field in fields) + name
    return head + bytes(-len(head) % 4) + member.data + bytes(-len(member.data) % 4)


def archive(members: Iterable[Member]) -> bytes:
    """Keep the members' order, and put each directory before the first that needs it."""
    listed: dict[str, Member] = {}
    for member in members:
        for parent in map(str, reversed(list(PurePosixPath(member.name).parents)[:-1])):
            listed.setdefault(parent, Member(parent, mode=stat.S_IFDIR | 0o755))
        listed[member.name] = member
    every = [*listed.values(), Member("TRAILER!!!", mode=0)]
    return b"".join(_record(inode, member) for inode, member in enumerate(every, 1))
