"""Hold and release this node, and never over anybody else's hold.

Each function raises MotleyError if the scheduler cannot be reached.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..command import wait_until
from ..errors import MotleyError
from ..vitals import expected
from .kubernetes import Worker
from .own import Crowd, Own, Standing
from .slurm import SlurmNode

HELD = "held"
TAKEN = "taken"  # Somebody else has the node.
CROWDED = "crowded"
_LOCK = "run/motley-self-drain.lock"
_LONGEST = 300


def this_node(root: Path = Path("/")) -> Own | None:
    """Return None for a host that no scheduler gives work."""
    note = expected.load(root) or {}
    if note.get("scheduler") == "slurm":
        return SlurmNode(note["node"])
    return Worker(note["node"]) if note.get("scheduler") == "kubernetes" else None


def standing(root: Path = Path("/")) -> Standing | None:
    node = this_node(root)
    return node.standing() if node else None


def hold(purpose: str, reason: str, root: Path = Path("/")) -> bool:
    """Say whether the node is now held for this purpose."""
    node = this_node(root)
    return node is not None and close(node, purpose, reason, None, root) == HELD


def release(purpose: str, root: Path = Path("/")) -> bool:
    """Say whether there was a hold for this purpose to lift."""
    node = this_node(root)
    return node is not None and reopen(node, purpose, root)


def close(
    node: Own, purpose: str, text: str, crowd: Crowd | None, root: Path, counted: bool = False
) -> str:
    """`counted` says that the node's hold, if it still stands, has its place in the crowd."""
    # scontrol strips quotes, and lists a node on one line.
    plain = "".join(c if c.isprintable() else " " for c in text.replace('"', "'"))
    reason = " ".join(f"motley: {purpose}: {plain}".split())[:_LONGEST].rstrip()
    with _alone(root):
        now = node.standing()
        if now.taken and now.held_for != purpose:
            return TAKEN
        if crowd and not (counted and now.held_for):
            return HELD if node.close_among(purpose, reason, crowd) else CROWDED
        if now.reason != reason:
            node.close(reason)
        return HELD


def reopen(node: Own, purpose: str, root: Path) -> bool:
    with _alone(root):
        ours = node.standing().held_for == purpose
        if ours:
            node.open()
        return ours


def revive(node: SlurmNode, root: Path) -> bool:
    """Resume a node that Slurm has marked down only for its absence, and say whether it had."""
    with _alone(root):
        lost = node.presence().lost
        if lost:
            node.open()
        return lost


@contextmanager
def _alone(root: Path) -> Iterator[None]:
    """The health check and the thermal guard must not both find the node free."""

    def locked() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    (root / _LOCK).parent.mkdir(exist_ok=True)
    descriptor = os.open(root / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if not wait_until(locked, 15):
            raise MotleyError(f"Another process has kept /{_LOCK} for 15 s.")
        yield
    finally:
        os.close(descriptor)
