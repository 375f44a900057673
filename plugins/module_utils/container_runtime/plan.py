"""Which of containerd's settings a node needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import MotleyError
from ..kubernetes.names import RUNTIME_CLASS
from . import config, mirrors
from .config import Setting
from .toml import Document

DEBIANS_CNI_DIR = "/usr/lib/cni"
_RUNC = "io.containerd.runc.v2"


class Node(NamedTuple):
    version: tuple[int, int]  # containerd's.
    pod_drivers: set[str]
    kubelet_driver: str | None  # None until it has joined.
    nvidia_runtime: str | None = None
    cdi: bool = False
    debians_cni: bool = False  # There are plugins in Debian's directory for them.


def cgroup_driver(node: Node, dump: Document) -> tuple[str, str | None]:
    """Return the driver to have, and if that is not systemd, why."""
    now = config.cgroup_driver(dump)
    if node.pod_drivers:
        # The files may have been changed since the daemon read them.
        running = now if now in node.pod_drivers else next(iter(node.pod_drivers))
        return running, "pods run under it" if running != "systemd" else None
    if now == "cgroupfs" == node.kubelet_driver:
        return now, "the kubelet uses it"
    return "systemd", None


def settings(
    node: Node, dump: Document, sandbox: str | None, hosts_dir: str | None
) -> dict[Setting, Any]:
    systemd = cgroup_driver(node, dump)[0] == "systemd"
    handlers: Mapping[str, Any] = config.HANDLERS.within(dump) or {}
    default = config.DEFAULT_HANDLER.within(dump) or "runc"
    wanted: dict[Setting, Any] = {}
    for name, each in {default: {}, **handlers}.items():
        kind = each.get("runtime_type") or _RUNC
        wanted[config.handler(name, "runtime_type")] = kind
        if kind == _RUNC and (name == default or not node.pod_drivers):
            wanted[config.systemd_cgroup(name)] = systemd
    if node.nvidia_runtime and RUNTIME_CLASS not in handlers:
        wanted[config.handler(RUNTIME_CLASS, "runtime_type")] = _RUNC
        wanted[config.handler(RUNTIME_CLASS, "options", "BinaryName")] = node.nvidia_runtime
        wanted[config.systemd_cgroup(RUNTIME_CLASS)] = systemd
    if node.cdi and node.version >= (1, 7) and config.CDI.within(dump) is not None:
        wanted[config.CDI] = True
    if sandbox:
        wanted[config.SANDBOX] = sandbox
    if hosts_dir:
        wanted[config.HOSTS_DIR] = hosts_dir
    # Debian's file names a directory that the network plugins' own installers do not use.
    unused = not (node.kubelet_driver or node.debians_cni)
    if unused and config.CNI_DIR.within(dump) == DEBIANS_CNI_DIR:
        wanted[config.CNI_DIR] = "/opt/cni/bin"
    return wanted


def hosts_dir(dump: Document, files: config.Files) -> str:
    """Return the config_path to have. A default of two directories is not relied on."""
    own = any(config.HOSTS_DIR.within(document) for document in files.values())
    return str((own and config.HOSTS_DIR.within(dump)) or mirrors.DIRECTORY)


def refuse_old_mirrors(dump: Document, path: object) -> None:
    """With config_path beside them, the CRI plugin would not load."""
    configs = config.OLD_CONFIGS.within(dump) or {}
    if config.OLD_MIRRORS.within(dump) or any(each.get("tls") for each in configs.values()):
        raise MotleyError(
            f"{path} has registry.mirrors or registry.configs.*.tls, which containerd does not "
            "allow beside hosts.toml. Move them to container_runtime_mirrors, and out of it."
        )
