"""Copy images, from a peer to the disk and from the disk to RAM. A bad copy is never kept."""

from __future__ import annotations

import hashlib
import http.client
import os
import re
import shutil
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from .. import storage
from ..errors import MotleyError
from ..netboot import protocol
from ..values import MIB, format_size
from .nginx import STORE_URL
from .places import listing, make_directory

Source = Callable[[str], IO[bytes]]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class DamagedError(MotleyError):
    """A copy of an image is missing, cut short, or not what its digest says."""


def held(directory: Path) -> set[str]:
    digests = (f"sha256:{name}" for name in listing(directory))
    return set(filter(protocol.DIGEST.fullmatch, digests))


def drop(directory: Path, digest: str) -> None:
    """Renamed first, so that a killed run leaves no part of an image under its name."""
    going = directory / ".arriving"
    shutil.rmtree(going, ignore_errors=True)
    (directory / protocol.hex_of(digest)).rename(going)
    shutil.rmtree(going)


def size(directory: Path, digest: str) -> int:
    return sum(path.stat().st_size for path in (directory / protocol.hex_of(digest)).iterdir())


def open_url(address: str, timeout: float = 30) -> IO[bytes]:
    stream: IO[bytes] = _DIRECT.open(address, timeout=timeout)
    return stream


def on_disk(directory: Path, digest: str) -> Source:
    return lambda name: (directory / protocol.hex_of(digest) / name).open("rb")


def _on_peer(peer: str, digest: str) -> Source:
    return lambda name: open_url(f"{peer}{STORE_URL}/{protocol.hex_of(digest)}/{name}")


def _pour(source: Source, name: str, write: Callable[[bytes], object]) -> str:
    """Return a file's digest. Only a failure to read is the image's fault."""
    found = hashlib.sha256()
    writing = False
    try:
        with source(name) as stream:
            while block := stream.read(MIB):
                found.update(block)
                writing = True
                write(block)
                writing = False
    except (OSError, http.client.HTTPException) as error:
        if writing:
            raise
        raise DamagedError(f"{name} cannot be read ({error})") from None
    return found.hexdigest()


def _verify(digest: str, source: Source, into: Path | None) -> None:
    def take(name: str, wanted: str | None) -> None:
        with open(into / name if into else os.devnull, "wb") as target:
            found = _pour(source, name, target.write)
            if into:
                target.flush()
                os.fchmod(target.fileno(), 0o644)
                os.fsync(target.fileno())
        if found != wanted:
            raise DamagedError(f"{name} does not match its digest")

    blocks: list[bytes] = []
    if _pour(source, protocol.SUMS, blocks.append) != protocol.hex_of(digest):
        raise DamagedError(f"{protocol.SUMS} does not match its digest")
    lines = re.findall(r"^(\w+) [ *](.+)$", b"".join(blocks).decode(), re.M)
    sums = {name: value for value, name in lines}
    take(protocol.SUMS, protocol.hex_of(digest))
    for name in protocol.FILES:
        take(name, sums.get(name))


def is_sound(directory: Path, digest: str) -> bool:
    try:
        _verify(digest, on_disk(directory, digest), None)
    except DamagedError:
        return False
    return True


def copy(digest: str, source: Source, directory: Path) -> None:
    """The caller holds the server's lock."""
    arriving = directory / f".{protocol.hex_of(digest)}.arriving"
    for name in listing(directory):
        if name.endswith(".arriving"):
            shutil.rmtree(directory / name)
    make_directory(arriving)
    try:
        _verify(digest, source, arriving)
        if digest in held(directory):
            drop(directory, digest)
        storage.install(arriving, directory / protocol.hex_of(digest))
    finally:
        shutil.rmtree(arriving, ignore_errors=True)


def fetch(digest: str, peers: Sequence[str], store: Path, why: str = "is missing") -> None:
    reasons = []
    for peer in peers:
        try:
            return copy(digest, _on_peer(peer, digest), store)
        except DamagedError as error:
            reasons.append(f"{peer}: {error}")
    raise DamagedError(
        f"The image {protocol.short(digest)} {why} here, and no other boot server has a sound copy"
        + (f" ({'; '.join(reasons)})" if reasons else "")
        + ". Run the playbook 'image' to build it again."
    )


def require_ram(directory: Path, mounts: Path = Path("/proc/self/mounts")) -> None:
    real = Path(os.path.realpath(directory))
    rows = [line.split() for line in mounts.read_text().splitlines()]
    above = [row for row in rows if Path(row[1]) in (real, *real.parents)]
    kind = max(reversed(above), key=lambda row: len(row[1]))[2]
    if kind != "tmpfs":
        raise MotleyError(
            f"{directory} is on {kind}, and images are served from RAM. Mount a tmpfs there, or "
            "set boot_server_ram_dir to a directory on one."
        )


def require_room(directory: Path, needed: int) -> None:
    nearest = next(path for path in (directory, *directory.parents) if path.exists())
    free = shutil.disk_usage(nearest).free
    if needed > free:
        raise MotleyError(
            f"{directory} has {format_size(free)} free, and the images need {format_size(needed)} "
            "more. Enlarge that tmpfs, or set boot_server_ram_dir to a directory on a larger one."
        )
