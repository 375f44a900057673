"""A node's first process: build its root inside fresh namespaces, then become its init.

`Node.start` runs this file as a script, with the path of the node's boot.json.
"""

from __future__ import annotations

import ctypes
import json
import os
import socket
import stat
import subprocess
import sys
from pathlib import Path
from typing import Any

_DEVICES = {
    "null": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
}
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "ptmx": "pts/ptmx",
}
_HIDDEN_IN_PROC = ("kcore", "keys", "kmsg", "timer_list")
_MNT_DETACH = 2


def _run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)


def _mount(kind: str, target: Path, options: str) -> None:
    target.mkdir(parents=True, exist_ok=True)
    _run("mount", "--no-mtab", "-t", kind, "-o", options, kind, target)


def _bind(source: Path, target: Path, options: str = "ro") -> None:
    if not target.exists():
        target.mkdir(parents=True)
    _run("mount", "--no-mtab", "-o", f"bind,{options}", source, target)


def _mount_root(directory: Path, layers: list[str], on_disk: bool) -> Path:
    # What a node writes is kept in memory, unless it may install gigabytes.
    scratch = directory / "scratch"
    if not on_disk:
        _mount("tmpfs", scratch, "mode=755,size=2g")
    for name in ("upper", "work"):
        (scratch / name).mkdir(parents=True)
    lower = ":".join([str(directory / "files"), *layers])
    options = f"nodev,lowerdir={lower},upperdir={scratch}/upper,workdir={scratch}/work"
    _mount("overlay", scratch / "root", options)
    _mount("tmpfs", scratch / "root/run", "nosuid,nodev,mode=755")
    return scratch / "root"


def _mount_dev(dev: Path, gpu_devices: list[str]) -> None:
    _mount("tmpfs", dev, "nosuid,mode=755")
    # A node cannot make device files, so its driver links to these spare null devices.
    (dev / ".spare").mkdir()
    spares = {f".spare/{name}": _DEVICES["null"] for name in gpu_devices}
    for name, number in {**_DEVICES, **spares}.items():
        os.mknod(dev / name, stat.S_IFCHR, os.makedev(*number))
        (dev / name).chmod(0o666)
    for name, target in _DEVICE_LINKS.items():
        (dev / name).symlink_to(target)
    _mount("devpts", dev / "pts", "newinstance,ptmxmode=666,mode=620,gid=5")
    _mount("tmpfs", dev / "shm", "nosuid,nodev,mode=1777")


def _mount_proc(root: Path, hardware: Path) -> None:
    proc = root / "proc"
    _mount("proc", proc, "nosuid,nodev,noexec")
    for entry in sorted(proc.iterdir()):
        if entry.name.isdigit() or entry.is_symlink():
            continue
        if (hardware / "proc" / entry.name).exists():
            _bind(hardware / "proc" / entry.name, entry)
        elif entry.name in _HIDDEN_IN_PROC:
            _bind(root / "dev/null", entry)
        elif entry.is_dir() or entry.stat().st_mode & 0o222:
            # Whatever can be written outside a process's own directory belongs to the host.
            _bind(entry, entry)


def _boot(directory: Path, settings: dict[str, Any]) -> None:
    socket.sethostname(settings["name"])
    _run("ip", "address", "add", f"{settings['address']}/24", "dev", "eth0")
    for interface in ("lo", "eth0"):
        _run("ip", "link", "set", "dev", interface, "up")

    archive, hardware = settings.get("archive"), directory / "hardware"
    root = _mount_root(directory, settings["layers"], on_disk=bool(archive))
    _mount_dev(root / "dev", settings["gpu_devices"])
    _mount_proc(root, hardware)
    _bind(hardware / "sys", root / "sys")
    # The stand-in driver's way to change the generated files behind /sys and /proc/driver.
    _bind(hardware, root / "run/lab-hardware", "nosuid,nodev,noexec")
    _bind(Path(settings["repository"]), root / "srv/lab-repository")
    if archive:
        _bind(Path(archive), root / "srv/lab-archive")
    _bind(Path(settings["shared"]), root / "srv/shared", "nosuid,nodev")

    os.chdir(root)
    (root / "run/host").mkdir()
    _run("pivot_root", ".", "run/host")
    if ctypes.CDLL(None, use_errno=True).umount2(b"/run/host", _MNT_DETACH):
        raise OSError(ctypes.get_errno(), "cannot detach the host's file systems")
    os.rmdir("/run/host")
    init = [*settings["confine"], "tini", "--", "/usr/lib/motley-lab/init"]
    os.execvp(init[0], init)


def main(path: Path) -> None:
    if os.getpid() != 1:
        sys.exit("This runs only as the first process of a node. Use 'python -m tests.lab up'.")
    os.umask(0o022)
    settings = json.loads(path.read_text())
    # /proc is still the host's, so this is the id by which the host knows this process.
    print(os.readlink("/proc/self"), flush=True)
    if sys.stdin.readline():
        _boot(path.parent, settings)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
