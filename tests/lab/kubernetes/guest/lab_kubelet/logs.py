"""The part of the kubelet's own API that `kubectl logs` uses."""

from __future__ import annotations

import ssl
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from .pod import Pod


class LogServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(
        self, place: tuple[str, int], keys: Path, authority: str, pods: dict[str, Pod]
    ) -> None:
        super().__init__(place, _Handler)
        self.pods = pods
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=authority)
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_cert_chain(keys / "kubelet.crt", keys / "kubelet.key")
        self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)


class _Handler(BaseHTTPRequestHandler):
    server: LogServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        known = {
            "/containerLogs/{namespace}/{name}/".format(**pod.object["metadata"]) + name: container
            for pod in list(self.server.pods.values())
            for name, container in pod.containers.items()
        }
        container, query = known.get(url.path), dict(parse_qsl(url.query))
        if not container:
            self._answer(404, f"{url.path} does not exist")
        elif not container.log.exists():
            self._answer(400, f'container "{container.spec["name"]}" is waiting to start')
        else:
            with container.log.open("rb") as log:
                lines = log.readlines()
                lines = lines[max(0, len(lines) - int(query.get("tailLines", len(lines)))) :]
                self._answer(200)
                self.wfile.write(b"".join(lines)[: int(query.get("limitBytes", 2**31))])
                follows = query.get("follow") == "true"
                while follows:
                    follows = container.is_running
                    time.sleep(0.2)
                    self.wfile.write(log.read())

    def _answer(self, status: int, text: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(text.encode())
