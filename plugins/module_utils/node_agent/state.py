"""What a node's configuration differs by from its image: collect it, and lay it over an image."""

from __future__ import annotations

import base64
import json
import os
import posixpath
import re
import shutil
import stat
import zlib
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import InputError, MotleyError
from ..netboot import protocol
from . import accounts, paths

# {accounts, files}. A file is None if it was removed, or has its mode, owner and group, and one
# of `data` and `link` unless it is a directory.
State = Mapping[str, Any]

MOST_BYTES = 16 << 20
HOST_KEYS = "etc/ssh/ssh_host_*"
_TREES = ("etc", "usr/local", "var/lib/motley")
# Their directories are kept, empty: daemons do not make their own.
_SKELETON = ("var/lib", "var/log", "var/spool")
_NEVER = (
    *(f"etc/{name}{end}" for name in accounts.DATABASES for end in ("", "-", ".lock")),
    *("etc/machine-id", "etc/hostid", "etc/hostname", paths.SUDOERS, paths.LOGIN_HOME),
    *("var/lib/dpkg", "var/lib/apt", "var/lib/rpm", "var/lib/dnf", "usr/lib/sysimage"),
    *("proc", "sys", "dev", "run"),
)
# These belong to the image or to one boot, unless they are asked for by name.
_PASSING = (
    *("etc/hosts", "etc/resolv.conf", "etc/mtab", "etc/adjtime", "etc/.updated", "etc/.pwd.lock"),
    *("etc/ld.so.cache", "etc/udev/hwdb.bin", "etc/sub[ug]id-", "root/.ssh/authorized_keys"),
    *("etc/apt", "etc/dnf", "etc/yum.repos.d", "var/lib/motley/held-*", "var/lib/motley/downloads"),
    *("var/lib/motley/health.*", "var/lib/motley/thermal-*", "var/lib/motley/node-metrics*"),
    *("var/lib/motley/*.lock", "var/lib/motley/.*", "*/__pycache__"),
)
_SLURM_PLACES = re.compile(r"(?im)^\s*Slurmd(SpoolDir|LogFile)\s*=\s*(/[^\s#]+)")


def parse_paths(given: Sequence[str]) -> list[str]:
    """Check the further paths to keep, and return them without their leading slash."""
    names = [posixpath.normpath(each).lstrip("/") for each in given]
    for each, name in zip(given, names):
        if not each.startswith("/") or not name or "*" in each:
            raise InputError(f"node_agent_keep has {each!r}. Give a whole path, like /opt/site.")
        if any(f"{name}/".startswith(f"{never}/") for never in _NEVER):
            raise InputError(
                f"node_agent_keep has {each!r}, which comes from the image or from each boot. "
                "Take it out."
            )
    return names


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


class _Difference:
    def __init__(self, root: Path, more: Sequence[str]) -> None:
        self._root, self._image = root, root / str(protocol.IMAGE_MOUNT)[1:]
        passing = [p for p in _PASSING if not any(fnmatchcase(name, p) for name in more)]
        self._left = re.compile("|".join(map(translate, (*_NEVER, *passing))))
        self._names = {
            database: {n: name for name, n in reversed(accounts.numbers(root, database).items())}
            for database in ("passwd", "group")
        }
        self._device, self._bytes = root.stat().st_dev, 0
        self.files: dict[str, Any] = {}

    def _is_same(self, name: str, now: os.stat_result, old: os.stat_result | None) -> bool:
        if not old or (now.st_mode, now.st_uid, now.st_gid) != (
            old.st_mode,
            old.st_uid,
            old.st_gid,
        ):
            return False
        ours, theirs = self._root / name, self._image / name
        if stat.S_ISLNK(now.st_mode):
            return os.readlink(ours) == os.readlink(theirs)
        if stat.S_ISDIR(now.st_mode):
            return True
        untouched = now.st_mtime_ns == old.st_mtime_ns and now.st_ctime_ns == old.st_ctime_ns
        return now.st_size == old.st_size and (
            untouched or ours.read_bytes() == theirs.read_bytes()
        )

    def visit(self, name: str, deep: bool) -> None:
        path = self._root / name
        now, old = _status(path), _status(self._image / name)
        if self._left.match(name) or not (now or old):
            return
        if now is None:
            self.files[name] = None
            return
        kind = stat.S_IFMT(now.st_mode)
        if kind not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
            return
        if kind == stat.S_IFDIR and now.st_dev != self._device:
            return  # Another file system keeps its own.
        if not self._is_same(name, now, old):
            self._add(name, now)
        if deep and kind == stat.S_IFDIR:
            before = os.listdir(self._image / name) if old and stat.S_ISDIR(old.st_mode) else []
            for child in {*os.listdir(path), *before}:
                self.visit(f"{name}/{child}", True)

    def _add(self, name: str, now: os.stat_result) -> None:
        entry: dict[str, Any] = {
            "mode": stat.S_IMODE(now.st_mode),
            "owner": self._names["passwd"].get(now.st_uid, now.st_uid),
            "group": self._names["group"].get(now.st_gid, now.st_gid),
        }
        if stat.S_ISLNK(now.st_mode):
            entry["link"] = os.readlink(self._root / name)
        elif stat.S_ISREG(now.st_mode):
            self._bytes += 0 if name in self.files else now.st_size
            if self._bytes > MOST_BYTES:
                sizes = {n: len((e or {}).get("data", "")) * 3 // 4 for n, e in self.files.items()}
                sizes[name] = now.st_size
                raise MotleyError(
                    f"This node differs from its image by more than {MOST_BYTES >> 20} MiB, of "
                    f"which the largest file is /{max(sizes, key=sizes.__getitem__)}. Put large "
                    "files into the image."
                )
            entry["data"] = base64.b64encode((self._root / name).read_bytes()).decode()
        self.files[name] = entry

    def visit_with_parents(self, name: str, deep: bool) -> None:
        real = self._root.resolve()
        parent = (real / name).parent.resolve()
        there = os.path.lexists(real / name) or os.path.lexists(self._image / name)
        if not there or not parent.is_relative_to(real):
            return
        found = parent.relative_to(real) / posixpath.basename(name)
        above = [str(each) for each in found.parents][:-1]
        if not any(map(self._left.match, above)):
            for each in above:
                self.visit(each, False)
            self.visit(str(found), deep)


def _of_slurm(root: Path, files: Mapping[str, Any]) -> Iterator[str]:
    """Name slurmd's directories, and its cache of the files, without which it may not start."""
    links = {
        n: e["link"][1:] for n, e in files.items() if e and "/conf-cache/" in e.get("link", "")
    }
    yield from links.values()
    for name in (name for name in files if name.endswith("/slurm.conf") and files[name]):
        for key, place in _SLURM_PLACES.findall(storage.read(root / links.get(name, name)) or ""):
            directory = place if key.lower() == "spooldir" else posixpath.dirname(place)
            yield directory.replace("%n", "*").replace("%h", "*").strip("/")


def collect(root: Path, more: Sequence[str] = ()) -> dict[str, Any]:
    difference = _Difference(root, more)
    for name in (*_TREES, *more):
        difference.visit_with_parents(name, True)
    for pattern in filter(None, list(_of_slurm(root, difference.files))):
        for path in root.glob(pattern):
            difference.visit_with_parents(str(path.relative_to(root)), False)
    for path in (path for name in _SKELETON for path in root.glob(f"{name}/*")):
        if path.is_dir() and not path.is_symlink():
            difference.visit(str(path.relative_to(root)), False)
    image = root / str(protocol.IMAGE_MOUNT)[1:]
    return {"accounts": accounts.changes(root, image), "files": difference.files}


def pack(state: State) -> bytes:
    return zlib.compress(json.dumps(state, sort_keys=True).encode())


def unpack(data: bytes) -> dict[str, Any]:
    return dict(json.loads(zlib.decompress(data)))


def differing(old: State, new: State) -> list[str]:
    """Name the files in which two states differ."""
    before, after = old.get("files", {}), new["files"]
    names = [n for n in {*before, *after} if before.get(n, ...) != after.get(n, ...)]
    known = old.get("accounts", {})
    names += [f"etc/{db}" for db, each in new["accounts"].items() if each != known.get(db, {})]
    return sorted(f"/{name}" for name in names)


def host_keys_of(state: State) -> dict[str, Any]:
    files = {name: e for name, e in state["files"].items() if e and fnmatchcase(name, HOST_KEYS)}
    return {"accounts": {}, "files": files}


def restore(root: Path, state: State) -> None:
    accounts.merge(root, state["accounts"])
    users, groups = accounts.numbers(root, "passwd"), accounts.numbers(root, "group")
    for name, entry in sorted(state["files"].items(), key=lambda item: item[0].split("/")):
        path = root / name
        directory = entry is not None and not entry.keys() & {"data", "link"}
        if not (directory and path.is_dir()):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif os.path.lexists(path):
                path.unlink()
        if entry is None:
            continue
        storage.make_parents(path)
        if directory:
            path.mkdir(0o700, exist_ok=True)
        elif "link" in entry:
            path.symlink_to(entry["link"])
        else:
            path.touch(0o600)
            path.write_bytes(base64.b64decode(entry["data"]))
        # What belonged to an account that this image lacks becomes root's.
        uid, gid = (
            each if isinstance(each, int) else known.get(each, 0)
            for each, known in ((entry["owner"], users), (entry["group"], groups))
        )
        os.chown(path, uid, gid, follow_symlinks=False)
        if "link" not in entry:
            path.chmod(entry["mode"])
