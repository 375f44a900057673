"""What tests ask of a cluster, wherever its kubectl runs."""

from __future__ import annotations

import json
import secrets
import subprocess
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from ..errors import LabError
from .control_plane import TOKEN_GROUP, Object

_T = TypeVar("_T")


def until(condition: Callable[[], _T | None], what: str, seconds: float = 120) -> _T:
    """Return the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"Waited {seconds:g} s in vain for {what}.")
        time.sleep(0.3)
    return result


class Client:
    def __init__(self, run: Callable[[Sequence[str], str], subprocess.CompletedProcess[str]]):
        """`run` takes kubectl's arguments and its input."""
        self._run = run

    def attempt(self, *words: str, body: object = None) -> subprocess.CompletedProcess[str]:
        """Run kubectl. `body` is its input: text, or else something to write as JSON."""
        text = body if isinstance(body, str) else "" if body is None else json.dumps(body)
        return self._run(words, text)

    def kubectl(self, *words: str, body: object = None) -> str:
        result = self.attempt(*words, body=body)
        if result.returncode:
            raise LabError(f"kubectl {' '.join(words)} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def get(self, *words: str) -> Any:
        """Return an object, or the items of a list."""
        found = json.loads(self.kubectl("get", *words, "--output=json"))
        return found.get("items", found)

    def apply(self, *objects: Object) -> None:
        everything = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--validate=strict", "-f", "-", body=everything)

    def is_ready(self) -> bool:
        # The API server makes its namespaces a moment after it calls itself ready.
        paths = ("/readyz", "/api/v1/namespaces/kube-node-lease", "/api/v1/namespaces/default")
        return not any(self.attempt("get", "--raw", path).returncode for path in paths)

    def admits_pods(self) -> bool:
        """Say whether the controller manager has made the account that pods run as."""
        return not self.attempt("get", "serviceaccount", "default").returncode

    def add_token(self, seconds: int = 3600) -> str:
        """Return a bootstrap token like kubeadm's. A negative time makes an expired one."""
        name, secret = secrets.token_hex(3), secrets.token_hex(8)
        end = datetime.now(timezone.utc) + timedelta(seconds=seconds)
        self.apply(
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "type": "bootstrap.kubernetes.io/token",
                "metadata": {"namespace": "kube-system", "name": f"bootstrap-token-{name}"},
                "stringData": {
                    "token-id": name,
                    "token-secret": secret,
                    "expiration": f"{end:%Y-%m-%dT%H:%M:%SZ}",
                    "usage-bootstrap-authentication": "true",
                    "usage-bootstrap-signing": "true",
                    "auth-extra-groups": TOKEN_GROUP,
                },
            }
        )
        return f"{name}.{secret}"
