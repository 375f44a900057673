"""Where a boot server keeps things, and the two notes that all the rest is made from.

The plan comes from plugin_utils/diskless/serving.py. The assignments are a copy of the ledger's.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import MotleyError
from ..netboot import protocol

USER = "motley-boot"


class Places:
    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.settings = root / "etc/motley-boot"
        self.tftp = self.settings / "tftp"
        self.units = root / "etc/systemd/system"
        self.program = root / "usr/local/lib/motley-boot/boot.pyz"
        self.home = self.under(protocol.HOME)
        self.store = self.under(protocol.STORE)
        self.kept = self.home / "kept"
        # These are in RAM, and made again when nginx starts.
        self.run = root / "run/motley-boot"
        self.nodes = self.run / "nodes"
        self.offers = self.run / "offers"
        self.assigned = self.run / "assigned"
        self.check_ins = self.run / "check-ins"
        self.uploads = self.run / "uploads"

    def under(self, path: str | Path) -> Path:
        return self.root / str(path).lstrip("/")

    def ram(self, plan: Any) -> Path:
        return self.under(plan["ram_dir"]) / "images"

    def pid_file(self, daemon: str) -> Path:
        return self.root / f"run/motley-boot-{daemon}.pid"

    def note(self, name: str) -> Path:
        return self.home / f"{name}.json"

    def load(self, name: str) -> dict[str, Any]:
        """Return a note. A damaged one is as good as none, since `site` writes it again."""
        try:
            found = json.loads(storage.read(self.note(name)) or "{}")
        except ValueError:
            return {}
        return found if isinstance(found, dict) else {}

    def save(self, name: str, content: Any) -> None:
        storage.write(self.note(name), json.dumps(content, sort_keys=True), 0o600)

    def plan(self) -> dict[str, Any]:
        if not (plan := self.load("plan")):
            raise MotleyError("This boot server has not been configured. Run the playbook 'image'.")
        return plan

    @contextmanager
    def locked(self, check_mode: bool = False) -> Iterator[None]:
        if check_mode:
            yield
            return
        path = self.home / "serving.lock"
        storage.make_parents(path)
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def make_directory(path: Path) -> None:
    storage.make_parents(path / "_")


def listing(directory: Path) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except FileNotFoundError:
        return []


def url(address: str, port: int | None = None, scheme: str = "http") -> str:
    return f"{scheme}://{endpoint(address, port)}"


def endpoint(address: str, port: int | None) -> str:
    return (f"[{address}]" if ":" in address else address) + (f":{port}" if port else "")
