"""A run of Ansible keeps nodes awake by a lease, which ends by itself if the run is killed."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .. import storage
from . import nodes, paths


@contextmanager
def locked() -> Iterator[None]:
    """The watcher holds this from its reading of the leases until Slurm has its order."""
    paths.LEASES.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(paths.LEASES, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def take(holder: str, hosts: Collection[str], seconds: int) -> None:
    """Replace the holder's lease. With no hosts, end it."""
    path = paths.LEASES / f"{hashlib.sha256(holder.encode()).hexdigest()[:16]}.json"
    with locked():
        if hosts:
            lease = {"holder": holder, "hosts": sorted(hosts), "until": time.time() + seconds}
            storage.write(path, json.dumps(lease), 0o600)
        else:
            path.unlink(missing_ok=True)


def kept(now: float) -> set[str]:
    """Return the hosts under a lease, and forget the leases that have run out."""
    hosts: set[str] = set()
    for path in paths.LEASES.glob("*.json"):
        lease = nodes.load(path)
        if lease["until"] > now:
            hosts.update(lease["hosts"])
        else:
            path.unlink()
    return hosts
