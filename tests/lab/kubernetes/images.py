"""The VM worker's container images, as one OCI archive that `ctr images import` reads."""

from __future__ import annotations

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..cache import cached
from ..errors import call
from ..files import write
from .packages import SUITE, unpacked

BUSYBOX = "docker.io/library/busybox:1.37"
RESOURCE = "example.org/edu"
_PLUGIN = "registry.example.org/lab/device-plugin"
# Each tag, and how many cards that build overlooks.
_PLUGINS = {"first": 0, "second": 0, "faulty": 1}
# The defaults of containerd 1.7 and 2.1, and kubeadm 1.34's.
_PAUSES = [f"registry.k8s.io/pause:{tag}" for tag in ("3.8", "3.10", "3.10.1")]
_SOURCE = Path(__file__).parent / "guest/device_plugin.go"
# The first whose standard library speaks HTTP/2 without TLS.
_GO = "go-nocgo>=1.24"
_OCI = "application/vnd.oci.image"


def plugin(tag: str) -> str:
    """Return a build of the stand-in device plugin, pinned by digest."""
    return pinned(f"{_PLUGIN}:{tag}")


def pinned(name: str) -> str:
    digests = json.loads((directory() / "digests.json").read_text())
    return f"{name}@{digests[name]}"


def directory() -> Path:
    """Return where images.tar is."""
    busybox, program = unpacked(SUITE, "busybox-static") / "usr/bin/busybox", _compiled_plugin()

    def build(path: Path) -> None:
        layout = _Layout()
        applets = {f"bin/{name}": "busybox" for name in call(busybox, "--list").split()}
        shell = _tar({**applets, "bin/busybox": busybox.read_bytes()})
        layout.add([BUSYBOX], shell, {"Cmd": ["sh"], "Env": ["PATH=/usr/sbin:/usr/bin:/sbin:/bin"]})
        layout.add(_PAUSES, shell, {"Entrypoint": ["/bin/sleep", "inf"]})
        layer = _tar({"plugin": program.read_bytes()})
        for tag, hidden in _PLUGINS.items():
            settings = [f"LAB_BUILD={tag}", f"LAB_HIDDEN={hidden}", f"LAB_RESOURCE={RESOURCE}"]
            layout.add([f"{_PLUGIN}:{tag}"], layer, {"Entrypoint": ["/plugin"], "Env": settings})
        (path / "images.tar").write_bytes(layout.archive())
        write(path / "digests.json", json.dumps(layout.digests))

    return cached("worker-images", (busybox, program, Path(__file__).read_text()), build)


def _compiled_plugin() -> Path:
    def install(path: Path) -> None:
        source = ("--override-channels", "--channel=conda-forge")
        call("micromamba", "create", "--yes", "--prefix", path / "env", *source, _GO)

    def build(path: Path) -> None:
        settings = ("CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", f"GOCACHE={go}/objects")
        flags = ("-trimpath", "-ldflags=-s -w", "-o", path / "plugin")
        call("env", *settings, go / "env/bin/go", "build", *flags, _SOURCE)

    go = cached("go", _GO, install)
    return cached("device-plugin", (go, _SOURCE.read_text()), build) / "plugin"


def _tar(members: Mapping[str, bytes | str]) -> bytes:
    """Text is the target of a link. Nothing has a date, so digests do not change."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


class _Layout:
    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._blobs: dict[str, bytes] = {}
        self._manifests: list[dict[str, Any]] = []

    def add(self, names: Sequence[str], files: bytes, settings: Mapping[str, Any]) -> None:
        layer = self._blob("layer.v1.tar", files)
        rootfs = {"type": "layers", "diff_ids": [layer["digest"]]}
        config = {"architecture": "amd64", "os": "linux", "config": settings, "rootfs": rootfs}
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_OCI}.manifest.v1+json",
            "config": self._blob("config.v1+json", json.dumps(config).encode()),
            "layers": [layer],
        }
        entry = self._blob("manifest.v1+json", json.dumps(manifest).encode())
        self.digests.update(dict.fromkeys(names, entry["digest"]))
        # containerd finds an image by digest only if it has that as one of its names.
        for name in (*names, f"{names[0].rpartition(':')[0]}@{entry['digest']}"):
            self._manifests.append({**entry, "annotations": {"io.containerd.image.name": name}})

    def archive(self) -> bytes:
        index = json.dumps({"schemaVersion": 2, "manifests": self._manifests}).encode()
        version = b'{"imageLayoutVersion": "1.0.0"}'
        return _tar({"oci-layout": version, "index.json": index, **self._blobs})

    def _blob(self, kind: str, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        self._blobs[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}
