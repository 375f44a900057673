"""Give a node its name and its way in, at each boot."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import storage
from ..command import run
from ..errors import MotleyError
from . import accounts, paths, state


def _replace(path: Path, content: bytes, mode: int = 0o644) -> None:
    """A link, such as an image's resolv.conf, is replaced and not followed."""
    storage.install(storage.stage(path, content, mode), path)


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def name(root: Path, identity: Mapping[str, Any], addresses: Sequence[str]) -> None:
    host = identity["name"]
    mac = identity["mac"] if isinstance(identity["mac"], str) else identity["mac"][0]
    seed = hashlib.sha256(f"motley {host} {mac}".encode()).digest()
    names = " ".join(dict.fromkeys([host, host.partition(".")[0]]))
    hosts = [
        "127.0.0.1 localhost",
        "::1 localhost ip6-localhost ip6-loopback",
        *(f"{address} {names}" for address in addresses),
        *(f"{at} {other}" for other, at in sorted(identity["hosts"].items()) if other != host),
    ]
    resolver = [f"nameserver {address}" for address in identity["dns"]]
    resolver += [f"search {' '.join(identity['search'])}"] * bool(identity["search"])
    _replace(root / "etc/hostname", _lines([host]))
    _replace(root / "etc/machine-id", _lines([seed[:16].hex()]), 0o444)
    _replace(root / "etc/hostid", seed[16:20])
    _replace(root / "etc/hosts", _lines(hosts))
    _replace(root / "etc/resolv.conf", _lines(resolver))


def admit(root: Path, login: Mapping[str, Any]) -> None:
    """Let Ansible in. This comes after what was kept, so that a key that is withdrawn is gone."""
    user = login["user"]
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", user, re.ASCII):
        raise MotleyError(f"The login user is {user!r}, which is no name for a local account.")
    if user not in accounts.rows(root, "passwd"):
        accounts.add(root, user, f"/{paths.LOGIN_HOME}")
    row = accounts.rows(root, "passwd")[user]
    home, uid, gid = root / row[5].lstrip("/"), int(row[2]), int(row[3])
    for directory in (home, home / ".ssh"):
        if not directory.is_dir():
            storage.make_parents(directory)
            directory.mkdir(0o700)
            os.chown(directory, uid, gid)
    keys = home / ".ssh/authorized_keys"
    storage.install(storage.stage(keys, _lines(login["keys"]), 0o600, uid, gid), keys)
    if uid:
        _replace(root / paths.SUDOERS, _lines([f'"{user}" ALL=(ALL) NOPASSWD: ALL']), 0o440)


def make_host_keys(root: Path) -> None:
    """An RSA key takes seconds to make, and no client of today needs one."""
    if not any(root.glob(state.HOST_KEYS)):
        for kind in ("ed25519", "ecdsa"):
            path = root / f"etc/ssh/ssh_host_{kind}_key"
            run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", str(path)])
