"""The VM worker's apt repository. Nothing in it is compressed, which spares an emulator."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from .. import archive
from ..cache import cached
from ..errors import call
from ..files import make_directory, remove_tree, write
from ..repository import _index_entry
from . import binaries

SUITE = "trixie"
# What pkgs.k8s.io puts after a version.
REVISION = "-1.1"
_CNI_PLUGINS = ("host-local", "loopback", "ptp")
_UNIT = """\
[Unit]
Description=The kubelet
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
StartLimitInterval=0
RestartSec=10

[Install]
WantedBy=multi-user.target
"""
# The paths and names are pkgs.k8s.io's.
_KUBELET = {
    "DEBIAN/conffiles": "/etc/default/kubelet\n",
    "DEBIAN/postinst": '#!/bin/sh\n[ -n "$2" ] || systemctl preset kubelet.service\n',
    "etc/default/kubelet": "KUBELET_EXTRA_ARGS=\n",
    "etc/kubernetes/manifests/.kubelet-keep": "",
    "usr/lib/systemd/system/kubelet.service": _UNIT,
    "var/lib/kubelet/.kubelet-keep": "",
}


def debian_package(suite: str, name: str) -> Path:
    return next(archive.repository(suite, [name]).glob(f"{name}_*.deb"))


def unpacked(suite: str, name: str) -> Path:
    """Return the files of one of Debian's packages, with its control files in DEBIAN."""
    deb = debian_package(suite, name)
    return cached(name, deb.name, lambda path: call("dpkg-deb", "--raw-extract", deb, path))


def repository() -> Path:
    """Return Debian's containerd and runc, and conda-forge's kubelets in pkgs.k8s.io's layout."""
    debians = [unpacked(SUITE, name) for name in ("containerd", "runc")]
    cni = unpacked(SUITE, "containernetworking-plugins") / "usr/lib/cni"
    kubelets = {v: binaries.directory(v) / "kubelet" for v in (binaries.OLDER, binaries.VERSION)}

    def build(path: Path) -> None:
        for tree in debians:
            _pack(tree, path)
        plugins = {f"opt/cni/bin/{name}": cni / name for name in _CNI_PLUGINS}
        _wrap(path, "kubernetes-cni", "1.1.1", "libc6", plugins, {})
        for version, program in kubelets.items():
            needs = "iptables, kubernetes-cni, mount, util-linux"
            _wrap(path, "kubelet", version, needs, {"usr/bin/kubelet": program}, _KUBELET)
        write(path / "Packages", "\n".join(map(_index_entry, sorted(path.glob("*.deb")))))

    return cached("worker-packages", (debians, cni, kubelets, Path(__file__).read_text()), build)


def _wrap(
    repository: Path,
    name: str,
    version: str,
    depends: str,
    programs: Mapping[str, Path],
    files: Mapping[str, str],
) -> None:
    tree = repository / "tree"
    control = (
        f"Package: {name}\nVersion: {version}{REVISION}\nArchitecture: amd64\nDepends: {depends}\n"
        "Maintainer: Motley lab <lab@example.org>\nDescription: wrapped for Motley's lab\n"
    )
    for to, text in {"DEBIAN/control": control, **files}.items():
        write(tree / to, text, 0o755 if text.startswith("#!") else 0o644)
    for to, program in programs.items():
        make_directory((tree / to).parent)
        shutil.copyfile(program, tree / to)
        (tree / to).chmod(0o755)
    _pack(tree, repository)
    remove_tree(tree)


def _pack(tree: Path, repository: Path) -> None:
    call("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, repository)
    for deb in repository.glob("*.deb"):
        deb.chmod(0o644)
