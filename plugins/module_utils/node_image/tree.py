"""An image's files while it is being built, and what the builder lends them for that time."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .. import storage
from ..command import Output, attempt, run

_UNSHARE = (
    *("unshare", "--mount", "--propagation=private", "--pid", "--uts", "--ipc"),
    *("--fork", "--kill-child", "--mount-proc"),
)
# Its arguments: the root, the directories to show there, "--" and a command.
_SHOW = """\
set -e
root=$1
shift
while [ "$1" != -- ]; do
    mount --bind -o ro "$1" "$root$1"
    shift
done
shift
"""
# There is no /sys, so that nothing in the image is chosen by the builder's own hardware.
_DEVICES = """\
mount -t proc -o ro proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
for name in null zero full random urandom; do
    : >"$root/dev/$name"
    mount --bind "/dev/$name" "$root/dev/$name"
done
mkdir -m 1777 "$root/dev/shm"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"
"""
_AS_ROOT = 'umask 022\nexec "$@"\n'


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._shown: list[str] = []
        self._lent: list[Path] = []

    @cached_property
    def can_mount(self) -> bool:
        """A builder in a container may not. Most packages install there all the same."""
        return not attempt([*_UNSHARE, "true"]).code

    def at(self, path: str | Path) -> Path:
        return self.root / str(path).lstrip("/")

    def find(self, pattern: str) -> list[Path]:
        """Return matches, but none behind a link that leads out of the tree to the builder's."""
        found = self.root.glob(pattern)
        return sorted(path for path in found if path.parent.resolve().is_relative_to(self.root))

    def lend_text(self, path: str | Path, text: str, mode: int = 0o644) -> None:
        storage.write(self.at(path), text, mode)
        self._lent.append(Path(path))

    def lend_file(self, path: Path, to: Path | None = None) -> None:
        if path.is_file():
            self.lend_text(to or path, storage.read(path) or "", path.stat().st_mode & 0o777)

    def lend_directory(self, path: Path) -> None:
        """Show one of the builder's directories at the same path, or else copy it there."""
        if any(path.is_relative_to(each) for each in self._shown):
            return
        missing = [each for each in (path, *path.parents) if not self.at(each).exists()]
        storage.make_parents(self.at(path) / "any")
        self._shown.append(str(path))
        self._lent += missing[::-1]
        if not self.can_mount:
            self._lent += [path / each.name for each in path.iterdir()]
            run(["cp", "-RL", "--reflink=auto", f"{path}/.", str(self.at(path))], timeout=None)

    def take_back(self) -> None:
        while self._lent:
            path = self._lent.pop()
            there = self.at(path)
            if not there.parent.resolve().is_relative_to(self.root):
                continue
            if there.is_dir() and str(path.parent) not in self._shown:
                with suppress(OSError):  # A package has put its own files there.
                    there.rmdir()
            else:
                remove(there)
        self._shown.clear()

    def run(
        self, argv: Sequence[str], env: Mapping[str, str], stdin: str = "", devices: bool = True
    ) -> Output:
        """Run a program of the builder's. Its mounts and its processes end when it does."""
        if self.can_mount:
            for name in ("dev", "proc") if devices else ():
                os.makedirs(self.at(name), exist_ok=True)
            script = _SHOW + _DEVICES * devices + _AS_ROOT
            before = [*_UNSHARE, "sh", "-c", script, "sh", str(self.root), *self._shown, "--"]
        else:
            before = ["sh", "-c", _AS_ROOT, "sh"]
        return attempt([*before, *argv], stdin=stdin, env=env, timeout=None)
