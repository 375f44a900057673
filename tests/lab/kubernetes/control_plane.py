"""A control plane as kubeadm would set it up: its files, command lines and first objects."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from . import pki
from .binaries import VERSION

POD_NETWORK = "10.244.0.0/16"
SERVICE_NETWORK = "10.96.0.0/12"
TOKEN_GROUP = "system:bootstrappers:kubeadm:default-node-token"
_RBAC = "rbac.authorization.k8s.io"
_CSR = "system:certificates.k8s.io:certificatesigningrequests"
Object = dict[str, Any]


@dataclass(frozen=True)
class ControlPlane:
    address: str
    port: int = 6443
    etcd_ports: tuple[int, int] = (2379, 2380)
    # As the processes see them.
    directory: Path = Path("/etc/kubernetes")
    data: Path = Path("/var/lib/etcd")
    scheduler: bool = True
    controllers: bool = True
    # How long a node may be silent and still count as Ready. An emulated one is slow.
    grace_s: int = 600
    names: tuple[str, ...] = ()
    ca: pki.Pair = field(default_factory=pki.authority, repr=False)

    @property
    def url(self) -> str:
        return f"https://{self.address}:{self.port}"

    @property
    def admin_conf(self) -> Path:
        return self.directory / "admin.conf"

    def kubeconfig(self, user: str, credentials: dict[str, str]) -> str:
        context = f"{user}@kubernetes"
        return yaml.safe_dump(
            {
                **self._clusters("kubernetes"),
                "users": [{"name": user, "user": credentials}],
                "contexts": [{"name": context, "context": {"cluster": "kubernetes", "user": user}}],
                "current-context": context,
            }
        )

    def kubeconfig_of(self, user: str, group: str | None = None) -> str:
        """Return a kubeconfig that holds a new client certificate."""
        pair = pki.client(self.ca, user, group)
        credentials = {
            "client-certificate-data": pki.encoded(pair.certificate),
            "client-key-data": pki.encoded(pair.key),
        }
        return self.kubeconfig(user, credentials)

    def files(self) -> dict[Path, str]:
        service = str(ipaddress.ip_network(SERVICE_NETWORK)[1])
        inside = ("kubernetes", "kubernetes.default", "kubernetes.default.svc")
        hosts = (self.address, service, *inside, *self.names)
        pairs = {
            "ca": self.ca,
            "apiserver": pki.server(self.ca, "kube-apiserver", hosts),
            "apiserver-kubelet-client": pki.client(
                self.ca, "kube-apiserver-kubelet-client", "system:masters"
            ),
        }
        files = {
            "admin.conf": self.kubeconfig_of("kubernetes-admin", "system:masters"),
            "scheduler.conf": self.kubeconfig_of("system:kube-scheduler"),
            "controller-manager.conf": self.kubeconfig_of("system:kube-controller-manager"),
        }
        files["pki/sa.key"], files["pki/sa.pub"] = pki.signing_keys()
        for name, pair in pairs.items():
            files[f"pki/{name}.crt"], files[f"pki/{name}.key"] = pair.certificate, pair.key
        return {self.directory / name: text for name, text in files.items()}

    def commands(self) -> dict[str, list[str]]:
        """Return each program's arguments. The last two want an API server that is ready."""
        flags = {"etcd": self._etcd(), "kube-apiserver": self._api_server()}
        alone = {"leader-elect": "false", "secure-port": 0}
        if self.scheduler:
            flags["kube-scheduler"] = {**alone, "kubeconfig": self.directory / "scheduler.conf"}
        if self.controllers:
            flags["kube-controller-manager"] = {**alone, **self._controller_manager()}
        return {
            name: [f"--{flag}={value}" for flag, value in each.items()]
            for name, each in flags.items()
        }

    def objects(self) -> Object:
        """Return the list of what `kubeadm init` creates so that nodes can join."""
        cluster = {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{VERSION}",
            "networking": {"podSubnet": POD_NETWORK, "serviceSubnet": SERVICE_NETWORK},
        }
        kubelet = kubelet_configuration()
        tokens, nodes = _subject("Group", TOKEN_GROUP), _subject("Group", "system:nodes")
        anyone = _subject("User", "system:anonymous")
        items = [
            _binding("kubelet-bootstrap", "system:node-bootstrapper", tokens),
            _binding("node-autoapprove-bootstrap", f"{_CSR}:nodeclient", tokens),
            _binding("node-autoapprove-certificate-rotation", f"{_CSR}:selfnodeclient", nodes),
            _rbac("ClusterRole", {"name": "kubeadm:get-nodes"}, rules=[_may_get("nodes")]),
            _binding("get-nodes", "kubeadm:get-nodes", tokens),
            *_published("kube-public/cluster-info", "kubeconfig", self._clusters(""), anyone),
            *_published(
                "kube-system/kubeadm-config", "ClusterConfiguration", cluster, tokens, nodes
            ),
            *_published("kube-system/kubelet-config", "kubelet", kubelet, tokens, nodes),
        ]
        return {"apiVersion": "v1", "kind": "List", "items": items}

    def _clusters(self, name: str) -> Object:
        trust = pki.encoded(self.ca.certificate)
        cluster = {"server": self.url, "certificate-authority-data": trust}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
        }

    def _etcd(self) -> dict[str, object]:
        clients, peers = (f"http://127.0.0.1:{port}" for port in self.etcd_ports)
        return {
            "data-dir": self.data,
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
        }

    def _api_server(self) -> dict[str, object]:
        keys = self.directory / "pki"
        flags: dict[str, object] = {
            "advertise-address": self.address,
            "bind-address": self.address,
            "secure-port": self.port,
            "etcd-servers": f"http://127.0.0.1:{self.etcd_ports[0]}",
            "allow-privileged": "true",
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "enable-bootstrap-token-auth": "true",
            "client-ca-file": keys / "ca.crt",
            "tls-cert-file": keys / "apiserver.crt",
            "tls-private-key-file": keys / "apiserver.key",
            "kubelet-client-certificate": keys / "apiserver-kubelet-client.crt",
            "kubelet-client-key": keys / "apiserver-kubelet-client.key",
            "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
            "kubelet-timeout": "60s",
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-account-key-file": keys / "sa.pub",
            "service-account-signing-key-file": keys / "sa.key",
            "service-cluster-ip-range": SERVICE_NETWORK,
        }
        if ipaddress.ip_address(self.address).is_loopback:
            # No endpoint may be a loopback address.
            flags["endpoint-reconciler-type"] = "none"
        if not self.controllers:
            # Nothing would make the service account that this plugin wants for each pod.
            flags["disable-admission-plugins"] = "ServiceAccount"
        return flags

    def _controller_manager(self) -> dict[str, object]:
        keys = self.directory / "pki"
        return {
            "kubeconfig": self.directory / "controller-manager.conf",
            "controllers": "*,bootstrapsigner,tokencleaner",
            "use-service-account-credentials": "true",
            "allocate-node-cidrs": "true",
            "cluster-cidr": POD_NETWORK,
            "service-cluster-ip-range": SERVICE_NETWORK,
            "cluster-signing-cert-file": keys / "ca.crt",
            "cluster-signing-key-file": keys / "ca.key",
            "root-ca-file": keys / "ca.crt",
            "service-account-private-key-file": keys / "sa.key",
            "node-monitor-grace-period": f"{self.grace_s}s",
            "node-startup-grace-period": f"{self.grace_s}s",
            # Or it makes this directory under /usr/libexec.
            "flex-volume-plugin-dir": self.directory / "volume-plugins",
            # conda-forge's etcd is too old for lists that are streamed.
            "feature-gates": "WatchListClient=false",
            # The default spreads the controllers' start over several seconds.
            "kube-api-qps": 200,
            "kube-api-burst": 300,
        }


def kubelet_configuration() -> Object:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}},
        "cgroupDriver": "systemd",
        "clusterDNS": [str(ipaddress.ip_network(SERVICE_NETWORK)[10])],
        "clusterDomain": "cluster.local",
        "rotateCertificates": True,
        "staticPodPath": "/etc/kubernetes/manifests",
    }


def _subject(kind: str, name: str) -> Object:
    return {"apiGroup": _RBAC, "kind": kind, "name": name}


def _rbac(kind: str, metadata: Object, **body: object) -> Object:
    return {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": metadata, **body}


def _may_get(resource: str, *names: str) -> Object:
    return {"apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": ["get"]}


def _binding(name: str, role: str, subject: Object) -> Object:
    metadata, reference = {"name": f"kubeadm:{name}"}, _subject("ClusterRole", role)
    return _rbac("ClusterRoleBinding", metadata, roleRef=reference, subjects=[subject])


def _published(path: str, key: str, document: Object, *readers: Object) -> list[Object]:
    """Return a ConfigMap with one document, and what lets the readers get it."""
    namespace, name = path.split("/")
    role = {"namespace": namespace, "name": f"kubeadm:{name}"}
    return [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": namespace, "name": name},
            "data": {key: yaml.safe_dump(document)},
        },
        _rbac("Role", role, rules=[_may_get("configmaps", name)]),
        _rbac("RoleBinding", role, roleRef=_subject("Role", role["name"]), subjects=readers),
    ]
