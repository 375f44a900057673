"""The API server, as the user of a kubeconfig like kubeadm's."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

Object = dict[str, Any]
MERGE = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"
_WATCH_S = 60


class ApiError(Exception):
    """`status` is the HTTP status, or 0 where there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def now(form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(timezone.utc).strftime(form)


def complain(error: object) -> None:
    print(now(), error, file=sys.stderr, flush=True)


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        values = dict(re.findall(r"([\w-]+): (\S+)$", kubeconfig.read_text(), re.M))
        self.authority = base64.b64decode(values["certificate-authority-data"]).decode()
        self._server = values["server"].removeprefix("https://")
        self._tls = ssl.create_default_context(cadata=self.authority)
        self._tls.load_cert_chain(values["client-certificate"], values["client-key"])

    def call(
        self, method: str, path: str, body: object = None, kind: str = "application/json"
    ) -> Object:
        with self._open(method, path, body, kind, 15) as response:
            answer: Object = json.loads(response.read())
        return answer

    def watch(self, path: str, version: str) -> Iterator[Object]:
        """Yield a collection's changes for a while. `path` has a query already."""
        path += f"&watch=1&resourceVersion={version}&timeoutSeconds={_WATCH_S}"
        with self._open("GET", path, None, "application/json", _WATCH_S + 10) as response:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                yield event

    @contextmanager
    def _open(
        self, method: str, path: str, body: object, kind: str, timeout: float
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPSConnection(self._server, timeout=timeout, context=self._tls)
        try:
            with closing(connection):
                text = None if body is None else json.dumps(body)
                connection.request(method, path, text, {"Content-Type": kind})
                response = connection.getresponse()
                if response.status >= 300:
                    raise ApiError(response.status, f"{method} {path}: {response.read().decode()}")
                yield response
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            raise ApiError(0, f"{method} {path}: {error!r}") from None
