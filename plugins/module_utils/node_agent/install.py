"""Add to an image's tree what a boot into RAM needs. The tree's packages are installed by then."""

from __future__ import annotations

import hashlib
import inspect
import re
import sys
from pathlib import Path

from .. import storage
from ..errors import MotleyError
from ..initramfs.drivers import within
from ..initramfs.script import AGENT
from ..resident import PROGRAM
from .paths import DAEMONS, UNIT

_BOTH = ["kmod", "openssh-server", "openssl", "sudo", "tpm2-tools"]
PACKAGES = {"apt": ["busybox-static", *_BOTH], "dnf": ["busybox", *_BOTH]}

_UNITS = "usr/lib/systemd/system"
_FILES = {
    f"{_UNITS}/{UNIT}": f"""\
[Unit]
Description=Motley's agent for a diskless node
StartLimitIntervalSec=0

[Service]
ExecStart={AGENT} run
ExecReload=/bin/sh -c 'kill -USR1 $MAINPID'
Restart=always
RestartSec=10
""",
    f"{_UNITS}/slurmd.service.d/motley-diskless.conf": """\
# When power returns to a hall, a node may be up before its controller.
[Unit]
After=munge.service
StartLimitIntervalSec=0

[Service]
Restart=on-failure
RestartSec=15
""",
    f"{_UNITS}/run-motley-boot-.mount.d/motley-diskless.conf": """\
# The root is on these, so a shutdown cannot unmount them.
[Unit]
DefaultDependencies=no
""",
    "usr/lib/systemd/journald.conf.d/motley-diskless.conf": """\
[Journal]
Storage=volatile
RuntimeMaxUse=64M
""",
    "usr/lib/NetworkManager/conf.d/motley-diskless.conf": """\
# The boot interface has its address already.
[main]
no-auto-default=*
""",
}
# What a package's installation makes, and no two nodes may share.
_IDENTITY = (
    "etc/ssh/ssh_host_*",
    "etc/munge/munge.key",
    "etc/hostid",
    "var/lib/dbus/machine-id",
    "var/lib/systemd/random-seed",
    "var/lib/systemd/credential.secret",
)


def inputs() -> str:
    """Return a digest of all that decides the result, but for the tree."""
    texts = [inspect.getsource(sys.modules[__name__]), *_FILES.values(), PROGRAM, *DAEMONS]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def _python(root: Path) -> str:
    """`python3` may be too old for the node program."""
    names = (path.name for path in within(root, "usr/bin").glob("python3.*"))
    minors = [int(found[1]) for name in names if (found := re.fullmatch(r"python3\.(\d+)", name))]
    if not (fit := [minor for minor in minors if minor >= 9]):
        raise MotleyError("The image has no Python of 3.9 or later in /usr/bin. Add its package.")
    return f"/usr/bin/python3.{min(fit)}"


def _want(directory: Path, unit: str, source: str) -> None:
    link = directory / "multi-user.target.wants" / unit
    storage.make_parents(link)
    link.unlink(missing_ok=True)
    link.symlink_to(source)


def install(root: Path) -> None:
    for name, text in _FILES.items():
        storage.write(within(root, name), text)
    agent = f'#!/bin/sh\nexec {_python(root)} -I -S {PROGRAM} node_agent "$@"\n'
    storage.write(within(root, AGENT), agent, 0o755)
    _want(within(root, _UNITS), UNIT, f"../{UNIT}")
    # It has no file for the boot interface, and is there for the role `network`.
    networkd = "systemd-networkd.service"
    if not within(root, "usr/sbin/NetworkManager").exists():
        for units in (_UNITS, "lib/systemd/system"):
            if within(root, f"{units}/{networkd}").exists():
                _want(root / "etc/systemd/system", networkd, f"/{units}/{networkd}")
                break
    # `site` enables them, and that is kept. So they start on no node that it has not configured.
    enabled = [f"etc/systemd/system/*.wants/{unit}" for unit in DAEMONS]
    for pattern in (*_IDENTITY, *enabled):
        for path in root.glob(pattern.rpartition("/")[0]):
            for found in path.glob("*"):
                if found.match(pattern):
                    found.unlink()
