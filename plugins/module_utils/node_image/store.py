"""The builder's images. One appears there whole or not at all."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .. import storage
from ..netboot import protocol


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _sums(directory: Path) -> bytes:
    return "".join(f"{_sha256(directory / name)}  {name}\n" for name in protocol.FILES).encode()


class Store:
    def __init__(self, path: Path = protocol.STORE) -> None:
        self.path = path
        self._work = path.parent / "building"

    def images(self, verified: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
        """Return {manifest, age} by digest. Those in `verified` are read in full."""
        found = {}
        for directory in sorted(self.path.glob("[0-9a-f]" * 64)):
            digest = f"sha256:{directory.name}"
            with suppress(OSError, ValueError, KeyError):  # A damaged one counts as lost.
                sums = (directory / protocol.SUMS).read_bytes()
                text = (directory / protocol.MANIFEST).read_bytes()
                manifest = json.loads(text)
                sizes = {name: (directory / name).stat().st_size for name in manifest["sizes"]}
                if (
                    protocol.digest_of(sums) == digest
                    and hashlib.sha256(text).hexdigest().encode() in sums
                    and sizes == manifest["sizes"]
                    and (digest not in verified or _sums(directory) == sums)
                ):
                    age = time.time() - directory.stat().st_ctime
                    found[digest] = {"manifest": manifest, "age": age}
        return found

    @contextmanager
    def workshop(self) -> Iterator[Path]:
        """Wait for any other build, and yield an empty directory that only root can enter."""
        storage.make_parents(self.path / "any")
        self._work.mkdir(0o700, exist_ok=True)
        with (self._work / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # A killed build's programs may still be writing, so its directory is not used again.
            for stale in self._work.glob("image-*"):
                shutil.rmtree(stale, ignore_errors=True)
            own = Path(tempfile.mkdtemp(prefix="image-", dir=self._work))
            try:
                yield own
            finally:
                shutil.rmtree(own, ignore_errors=True)

    def publish(self, directory: Path) -> str:
        """Move a workshop's directory of protocol.FILES into the store, and return its digest."""
        sums = _sums(directory)
        (directory / protocol.SUMS).write_bytes(sums)
        for path in directory.iterdir():
            path.chmod(0o644)
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
        directory.chmod(0o755)
        digest = protocol.digest_of(sums)
        storage.install(directory, self.path / protocol.hex_of(digest))
        return digest

    def remove(self, digests: Sequence[str]) -> None:
        with self.workshop() as bin_:
            for name in map(protocol.hex_of, filter(protocol.DIGEST.fullmatch, digests)):
                with suppress(FileNotFoundError):
                    (self.path / name).rename(bin_ / name)
