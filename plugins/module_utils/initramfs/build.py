"""Make an image's initrd from the image's own tree. The same tree gives the same bytes."""

from __future__ import annotations

import gzip
import hashlib
import inspect
import stat
import sys
from pathlib import Path

from ..errors import MotleyError
from . import cpio, drivers, script
from .cpio import Member

_BUSYBOX = ("usr/bin/busybox", "bin/busybox", "usr/sbin/busybox", "sbin/busybox")
_PROGRAM = stat.S_IFREG | 0o755


def inputs() -> str:
    """Return a digest of all that decides the result, but for the tree."""
    sources = [inspect.getsource(each) for each in (sys.modules[__name__], cpio, drivers)]
    texts = [*sources, script.FUNCTIONS, script.INIT, script.MODPROBE, script.APPLETS]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def _busybox(root: Path) -> bytes:
    found = [path for name in _BUSYBOX if (path := drivers.within(root, name)).is_file()]
    program = found[0].read_bytes() if found else b""
    # A dynamic program names its loader just after its headers.
    if not program or b"/ld-" in program[:2048]:
        raise MotleyError(
            "The image has no static BusyBox for its initrd. Install busybox-static, or on the "
            "RHEL family EPEL's busybox."
        )
    return program


def build(root: Path, kernel: str, target: Path) -> None:
    files = [
        Member("bin/busybox", _busybox(root), _PROGRAM),
        Member("lib/functions.sh", script.FUNCTIONS.encode()),
        Member("sbin/modprobe", script.MODPROBE.encode(), _PROGRAM),
        *drivers.members(root, kernel),
    ]
    init = Member("init", script.INIT.encode(), _PROGRAM)
    sums = {f"{hashlib.sha256(each.data).hexdigest()}  /{each.name}\n" for each in (*files, init)}
    members = [
        *(Member(name, mode=stat.S_IFDIR | 0o755) for name in ("proc", "sys", "run")),
        Member("dev/console", mode=stat.S_IFCHR | 0o600, device=(5, 1)),
        *(
            Member(f"bin/{name}", b"busybox", stat.S_IFLNK | 0o777)
            for name in script.APPLETS.split()
        ),
        *files,
        Member("sums", "".join(sorted(sums)).encode()),
        init,  # Last, so that an archive that is cut has nothing to run.
    ]
    target.write_bytes(gzip.compress(cpio.archive(members), compresslevel=6, mtime=0))
