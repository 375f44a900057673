"""What a kubelet needs in order to join: the kernel's part, its files, and a way to the server.

This is the kubelet's own TLS bootstrap, with the paths that kubeadm uses. It needs no kubeadm,
whose version would have to follow the control plane's.
"""

from __future__ import annotations

import http.client
import json
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .. import files, services, storage
from ..command import attempt
from ..container_runtime import config as containerd
from ..container_runtime import daemon
from ..errors import MotleyError
from ..files import Entry
from ..packages.repositories import merged
from . import config, state

Data = Mapping[str, Any]
TAINT = {"key": "motley.cluster/joining", "effect": "NoSchedule"}
CA = Path("/etc/kubernetes/pki/ca.crt")
BOOTSTRAP = Path("/etc/kubernetes/bootstrap-kubelet.conf")
UNIT_FILE = Path("/etc/systemd/system/kubelet.service.d/80-motley-join.conf")
NOTICE = "# Written by Motley.\n"
DROP_INS = "KUBELET_CONFIG_DROPIN_DIR_ALPHA=on"  # For --config-dir, in 1.28 and 1.29.
_MANIFESTS = "/etc/kubernetes/manifests"
_MODULES = ("overlay", "br_netfilter")
_SYSCTLS = (
    "net.ipv4.ip_forward",
    "net.bridge.bridge-nf-call-iptables",
    "net.bridge.bridge-nf-call-ip6tables",
)
_RESOLVED = "/run/systemd/resolve/resolv.conf"


def unreachable(server: str, ca: str) -> str | None:
    """Say why this host cannot talk to the API server. Any answer will do, even a refusal."""
    parts = urlsplit(server)
    context = ssl.create_default_context(cadata=ca)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Go, and so the kubelet, is not strict.
    link = http.client.HTTPSConnection(parts.netloc, timeout=15, context=context)
    try:
        link.request("GET", "/version")
        link.getresponse()
    except ssl.SSLCertVerificationError as error:
        return (
            f"The certificate of the API server at {server} is refused here: "
            f"{error.verify_message.rstrip('.')}. Check this host's clock, or set "
            "kubelet_api_server to an address that the certificate names."
        )
    except (OSError, http.client.HTTPException) as error:
        return (
            f"The API server at {server} cannot be reached from here ({error}). Open the way to "
            "it, or set kubelet_api_server to an address that this host reaches."
        )
    finally:
        link.close()
    return None


def prerequisites(check_mode: bool) -> dict[str, Any]:
    texts = {
        "/etc/modules-load.d/motley-kubelet.conf": _MODULES,
        "/etc/sysctl.d/99-zz-motley-kubelet.conf": [f"-{name} = 1" for name in _SYSCTLS],
    }
    entries = [
        Entry(path, content=(NOTICE + "".join(f"{line}\n" for line in lines)).encode())
        for path, lines in texts.items()
    ]
    written = files.sync(entries, check_mode)
    # A module that is built in may have no entry in /sys/module.
    loaded = {
        "overlay": "overlay" in (storage.read(Path("/proc/filesystems")) or "").split(),
        "br_netfilter": Path("/proc/sys/net/bridge").exists(),
    }
    missing = [name for name in _MODULES if not loaded[name]]
    for name in [] if check_mode else missing:
        if (output := attempt(["modprobe", name])).code:
            raise MotleyError(
                f"Pods need the kernel module {name}, which does not load: {output.complaint}. "
                "Install the running kernel's modules."
            )
    paths = [Path("/proc/sys", *name.split(".")) for name in _SYSCTLS]
    off = [path for path in paths if storage.read(path) not in (None, "1\n")]
    for path in [] if check_mode else off:
        path.write_text("1\n")
    return merged(written, {"changed": bool(missing or off)})


def host_settings() -> dict[str, Any]:
    """Return what follows from this host's runtime and resolver."""
    found = {"cgroupDriver": "systemd", "containerRuntimeEndpoint": f"unix://{daemon.SOCKET}"}
    if runtime := daemon.find():
        dump = runtime.dump()
        found["cgroupDriver"] = containerd.cgroup_driver(dump)
        found["containerRuntimeEndpoint"] = f"unix://{runtime.address(dump)}"
    if services.is_active("systemd-resolved"):  # Its stub on loopback is out of a pod's reach.
        found["resolvConf"] = _RESOLVED
    return found


def base(settings: Data, tainted: bool) -> dict[str, Any]:
    return {
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": str(CA)},
        },
        "authorization": {"mode": "Webhook"},
        "rotateCertificates": True,
        "staticPodPath": _MANIFESTS,
        **settings,
        **({"registerWithTaints": [TAINT]} if tainted else {}),
    }


def unit(name: str, address: str | None) -> str:
    flags = [
        f"--config={state.BASE}",
        f"--config-dir={state.CONFIG_DIR}",
        f"--kubeconfig={state.KUBECONFIG}",
        f"--bootstrap-kubeconfig={BOOTSTRAP}",
        f"--hostname-override={name}",
        *([f"--node-ip={address}"] if address else []),
    ]
    lines = [
        "[Unit]",
        f"Wants={daemon.UNIT}",
        f"After={daemon.UNIT} swap.target",
        "",
        "[Service]",
        "EnvironmentFile=-/etc/default/kubelet",
        "EnvironmentFile=-/etc/sysconfig/kubelet",
        f"Environment={DROP_INS}",
        "ExecStart=",
        f"ExecStart={state.PROGRAM} {' '.join(flags)} $KUBELET_EXTRA_ARGS",
    ]
    return NOTICE + "".join(f"{line}\n" for line in lines)


def entries(plan: Data, node_ip: str | None) -> list[Entry]:
    """`plan` has the cluster's `describe`, and `name`, `tainted` and `token`."""
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {
                "name": "cluster",
                "cluster": {"server": plan["server"], "certificate-authority": str(CA)},
            }
        ],
        "users": [{"name": "bootstrap", "user": {"token": plan["token"]}}],
        "contexts": [{"name": "bootstrap", "context": {"cluster": "cluster", "user": "bootstrap"}}],
        "current-context": "bootstrap",
    }
    settings = base({**plan["settings"], **host_settings()}, plan["tainted"])
    return [
        Entry(_MANIFESTS, "directory", force=False),
        Entry(str(state.CONFIG_DIR), "directory"),
        Entry(str(CA), content=plan["ca"].encode(), mode="0644", backup=True),
        Entry(str(state.BASE), content=config.text(settings).encode()),
        Entry(str(UNIT_FILE), content=unit(plan["name"], node_ip).encode()),
        Entry(str(BOOTSTRAP), content=json.dumps(kubeconfig).encode(), mode="0600", secret=True),
        # An attempt that failed leaves one, which may name another server.
        Entry(str(state.KUBECONFIG), "absent", secret=True),
        # The kubelet would prefer this to the token, even if it is from another cluster.
        Entry("/var/lib/kubelet/pki/kubelet-client-current.pem", "absent", secret=True),
    ]
