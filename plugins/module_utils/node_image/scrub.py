"""Take out of a tree whatever belongs to one host, to the site, or to the build."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from .. import storage
from ..errors import MotleyError
from .tree import Tree, remove

_IDENTITY = (
    *("etc/ssh/ssh_host_*", "etc/munge/munge.key", "etc/hostid", "etc/hostname", "etc/machine-id"),
    *("var/lib/dbus/machine-id", "var/lib/systemd/random-seed", "var/lib/urandom/random-seed"),
    *("var/lib/systemd/credential.secret", "var/lib/munge/*", "etc/nvme/hostnqn"),
    *("etc/nvme/hostid", "etc/iscsi/initiatorname.iscsi", "etc/ssl/*/ssl-cert-snakeoil.*"),
    *("var/lib/dkms/mok.*", "var/lib/shim-signed/mok/*", "etc/*shadow-", "root/.rnd"),
)
_SOURCES = (
    *("etc/apt/sources.list", "etc/apt/sources.list.d/*", "etc/apt/auth.conf*"),
    *("etc/apt/apt.conf.d/*mmdebstrap", "etc/yum.repos.d/*"),
)
_LITTER = (
    *("var/lib/apt/lists/*", "var/cache/apt/*", "var/cache/debconf/*-old", "var/lib/dpkg/*-old"),
    *("var/cache/dnf/*", "var/lib/dnf/history.*", "boot/initr*", "initrd.img*", "vmlinuz*"),
    *("dev/*", "run/*", "tmp/*", "var/tmp/*"),
)
_SECRETS = {
    "a private key": re.compile(rb"^-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----", re.M),
    "a password's hash": re.compile(rb"^[\w.$-]+:!*\$\w+\$[^:\s]+:", re.M),
}


def scrub(tree: Tree) -> None:
    for pattern in (*_IDENTITY, *_SOURCES, *_LITTER):
        for path in tree.find(pattern):
            remove(path)
    for path in _files(tree, "var/log"):
        path.write_bytes(b"")
    # Empty, and not absent: systemd would take that for a first boot, and enable every unit.
    storage.write(tree.at("etc/machine-id"), "", 0o444)


def refuse_secrets(tree: Tree, logins: list[str]) -> None:
    """Look where a release's commands or a package's scripts would have left one."""
    found = []
    for path in _files(tree, "etc", "root", "home", "var", "usr/local"):
        with path.open("rb") as stream:
            content = stream.read(2**20)
        kinds = [kind for kind, pattern in _SECRETS.items() if pattern.search(content)]
        kinds += ["a mirror's login"] * any(login.encode() in content for login in logins)
        found += [f"/{path.relative_to(tree.root)} holds {kind}" for kind in kinds]
    if found:
        raise MotleyError(
            f"{'; '.join(found[:5])}. Every known node can fetch an image, so it may hold no "
            "secret. Remove that in the release's image.commands, and put it on the nodes after "
            "they have booted."
        )


def logins_in(text: str) -> list[str]:
    """Return each URL's credentials, with the marks around them."""
    return sorted(set(re.findall(r"://[^\s/@\"']+:[^\s/\"']+@", text)))


def _files(tree: Tree, *directories: str) -> Iterator[Path]:
    for directory in directories:
        for path in tree.find(f"{directory}/**/*"):
            if path.is_file() and not path.is_symlink():
                yield path
