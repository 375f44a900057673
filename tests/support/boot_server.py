"""A boot server under a directory, whose real nginx listens on loopback."""

from __future__ import annotations

import hashlib
import json
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible_collections.motley.cluster.plugins.module_utils.boot_server import nginx, stock
from ansible_collections.motley.cluster.plugins.module_utils.boot_server.places import USER, Places
from ansible_collections.motley.cluster.plugins.module_utils.command import wait_until
from ansible_collections.motley.cluster.plugins.module_utils.netboot import protocol

NGINX = Path(__file__).resolve().parents[2] / "build/unpacked/usr/sbin/nginx"


class Server:
    def __init__(self, root: Path, addresses: Mapping[str, str], peers: Any = ()) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.places = f"http://127.0.0.1:{self.port}", Places(root)
        self.plan = {
            "port": self.port,
            "listen": ["127.0.0.1"],
            "trusted": ["127.0.0.1"],
            "ram_dir": "/run/motley-boot",
            "peers": [peer.url for peer in peers],
            "profiles": [{}],
            "nodes": {name: self._node(name, address) for name, address in addresses.items()},
        }
        self.places.save("plan", self.plan)

    def _node(self, name: str, address: str) -> dict[str, Any]:
        told = {"identity": [f"motley.name={name}"], "args": [], "delay": 0, "servers": [self.url]}
        return {
            "name": name,
            "macs": ["02:00:00:00:00:01"],
            "addresses": [address],
            "profile": 0,
            **told,
        }

    def add_image(self, files: Mapping[str, bytes]) -> str:
        files = {**files, protocol.MANIFEST: json.dumps({"args": ["quiet"]}).encode()}
        sums = "".join(f"{hashlib.sha256(files[n]).hexdigest()}  {n}\n" for n in protocol.FILES)
        digest = protocol.digest_of(sums.encode())
        directory = self.places.store / protocol.hex_of(digest)
        directory.mkdir(parents=True)
        for name, content in {**files, protocol.SUMS: sums.encode()}.items():
            (directory / name).write_bytes(content)
        return digest

    def assign(self, digests: Mapping[str, str]) -> bool:
        return stock.assign(digests, self.places, False)["changed"]

    def _answers(self) -> bool:
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", self.port)) == 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """The one difference from the product: its account, which this machine does not have."""
        text = nginx.configuration(self.plan, self.places)[0]
        path = self.places.root / "http.conf"
        path.write_text(text.replace(f"user {USER} {USER};", "user root;"))
        self.places.uploads.mkdir(parents=True, exist_ok=True)
        with subprocess.Popen([NGINX, "-c", path, "-g", "daemon off;"]) as process:
            try:
                assert wait_until(self._answers, 10), "nginx did not start"
                yield
            finally:
                process.terminate()
