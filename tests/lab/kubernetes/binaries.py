"""conda-forge's builds of Kubernetes and etcd, kept in the lab's cache."""

from __future__ import annotations

import shutil
from pathlib import Path

from ..cache import cached
from ..errors import LabError, call

VERSION = "1.34.3"
# A kubelet to upgrade from.
OLDER = "1.33.4"
_PACKAGES = {
    VERSION: (*(f"kubernetes-{part}={VERSION}" for part in ("server", "client", "node")), "etcd"),
    OLDER: (f"kubernetes-node={OLDER}",),
}


def directory(version: str = VERSION) -> Path:
    """Return where a version's programs are. Its kubelet is for virtual machines only."""
    if version not in _PACKAGES:
        raise LabError(f"The lab has no Kubernetes {version}. Choose from {', '.join(_PACKAGES)}.")

    def build(path: Path) -> None:
        if not shutil.which("micromamba"):
            raise LabError(
                "micromamba is not on PATH. Install it: Kubernetes and etcd come from conda-forge."
            )
        source = ("--override-channels", "--channel=conda-forge")
        call("micromamba", "create", "--yes", "--prefix", path / "env", *source, *packages)

    packages = _PACKAGES[version]
    return cached(f"kubernetes-{version}", packages, build) / "env/bin"
