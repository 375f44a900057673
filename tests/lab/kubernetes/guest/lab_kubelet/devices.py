"""The GPUs that a device plugin's pod has found, and the pods that hold them."""

from __future__ import annotations

import re
import threading
from pathlib import Path

from .api import Object

GPU = "nvidia.com/gpu"


class RejectionError(Exception):
    """A pod asks for more devices than are free."""


def is_plugin(pod: Object) -> bool:
    return any(
        owner["kind"] == "DaemonSet"
        and all(w in owner["name"] for w in ("nvidia", "device-plugin"))
        for owner in pod["metadata"].get("ownerReferences", [])
    )


class Devices:
    def __init__(self, directory: Path) -> None:
        self.changed = threading.Event()
        # As with the real kubelet, a resource that has once been advertised stays, at 0.
        self.known = False
        self._directory = directory
        self._lock = threading.RLock()
        self._plugins: dict[str, list[str]] = {}
        self._held: dict[str, list[str]] = {}

    def healthy(self) -> list[str]:
        """Return the UUIDs that the newest plugin found."""
        with self._lock:
            return next(reversed(self._plugins.values()), [])

    def register(self, plugin: str) -> None:
        """Count the GPUs that the driver has bound now. The plugin never looks again."""
        texts = [path.read_text() for path in sorted(self._directory.glob("*/information"))]
        with self._lock:
            self._plugins[plugin] = re.findall(r"^GPU UUID:\s+(\S+)", "\n".join(texts), re.M)
            self.known = True
        self.changed.set()

    def grant(self, pod: str, resource: str, count: int, running: bool) -> list[str]:
        """Hand out devices. A pod that is running already is never turned away."""
        if resource != GPU or not self.known:
            # The real kubelet, too, ignores a resource that the node has never advertised.
            return []
        with self._lock:
            taken = {device for devices in self._held.values() for device in devices}
            free = [device for device in self.healthy() if device not in taken]
            if len(free) < count and not running:
                raise self._rejection(resource, count, len(free))
            self._held.setdefault(pod, []).extend(free[:count])
            return free[:count]

    def release(self, pod: str) -> None:
        with self._lock:
            self._held.pop(pod, None)
            if self._plugins.pop(pod, None) is not None:
                self.changed.set()

    def _rejection(self, resource: str, count: int, free: int) -> RejectionError:
        cause = (
            f"requested number of devices unavailable for {resource}. "
            f"Requested: {count}, Available: {free}"
            if self.healthy()
            else f"no healthy devices present; cannot allocate unhealthy devices {resource}"
        )
        return RejectionError(
            f"Pod was rejected: Allocate failed due to {cause}, which is unexpected"
        )
