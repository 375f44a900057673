"""The control plane as services of a light node."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import LabError
from ..files import write
from ..lab import Lab, say
from ..machines import MACHINES
from . import binaries
from .client import Client, until
from .control_plane import ControlPlane

CONTROL = "ctl"
_BIN = Path("/usr/local/bin")
_UNIT = "[Service]\nExecStart={}\n\n[Install]\nWantedBy=multi-user.target\n"


class ControlLab(Lab):
    """A lab whose node ctl can run a control plane."""

    @property
    def cluster(self) -> Client:
        def run(words: Sequence[str], text: str) -> subprocess.CompletedProcess[str]:
            argv = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", *words]
            return self.run(CONTROL, shlex.join(argv), check=False, input=text)

        return Client(run)

    def start_control_plane(self, grace_s: int = 600) -> ControlPlane:
        """Start it in a lab that is up. A node that is silent for `grace_s` is not Ready."""
        plane = ControlPlane(MACHINES[CONTROL].address, grace_s=grace_s, names=(CONTROL,))
        programs, commands, cluster = binaries.directory(), plane.commands(), self.cluster
        say(f"Starting the control plane on {CONTROL}.")
        for name in (*commands, "kubectl", "kubeadm"):
            shutil.copy(programs / name, self._inside(CONTROL, _BIN / name))
        units = {
            Path(f"/etc/systemd/system/{name}.service"): _UNIT.format(
                " ".join([str(_BIN / name), *arguments])
            )
            for name, arguments in commands.items()
        }
        self._put(CONTROL, {**plane.files(), **units})
        try:
            self.run(CONTROL, "systemctl start etcd kube-apiserver")
            until(cluster.is_ready, "the API server", 180)
            cluster.kubectl("create", "--validate=false", "-f", "-", body=plane.objects())
            self.run(CONTROL, "systemctl start kube-scheduler kube-controller-manager")
            until(cluster.admits_pods, "the controller manager", 180)
        except LabError as error:
            logs = self.run(CONTROL, "tail /var/log/journal/*.log", check=False).stdout
            raise LabError(f"{error}\n{logs}") from None
        return plane

    def _inside(self, node: str, path: Path) -> Path:
        """Return the host's way to a node's file. An absolute link on the way would lead out."""
        return Path(f"/proc/{self._node(node).holder.running_pid()}/root{path}")

    def _put(self, node: str, files: Mapping[Path, str]) -> None:
        for path, text in files.items():
            secret = "PRIVATE KEY" in text or "client-key" in text
            mode = 0o755 if text.startswith("#!") else 0o600 if secret else 0o644
            write(self._inside(node, path), text, mode)
