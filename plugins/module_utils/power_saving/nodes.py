"""What Slurm says of its nodes' power, and of its own settings for it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from .. import storage
from ..command import run
from ..slurm.scheduler import is_asleep, parse_nodes

_BUSY = re.compile(r" LastBusyTime=(\d+)")
_STAMPED = re.compile(r" Reason=(.*?) \[[^\]\s]*@(\d+)\]")


class Node(NamedTuple):
    state: str
    reason: str = ""  # Also one that has outlasted its drain.
    reason_at: int = 0
    last_busy: int = 0

    def has(self, *flags: str) -> bool:
        return not set(flags).isdisjoint(self.state.split("+"))

    @property
    def asleep(self) -> bool:
        return is_asleep(self.state)

    def __str__(self) -> str:
        return self.state + (f" ({self.reason})" if self.has("DOWN", "DRAIN", "FAIL") else "")


def parse(text: str) -> dict[str, Node]:
    found = {}
    for line in text.splitlines():
        for name, fields in parse_nodes(line).items():
            busy, said = _BUSY.search(line), _STAMPED.search(line)
            reason, at = (said[1], int(said[2])) if said else ("", 0)
            found[name] = Node(fields["State"], reason, at, int(busy[1]) if busy else 0)
    return found


def read() -> dict[str, Node]:
    show = ["scontrol", "--all", "--oneliner", "show", "nodes"]
    return parse(run(show, env={"SLURM_TIME_FORMAT": "%s"}, timeout=60))


def update(nodes: Collection[str], state: str, reason: str = "") -> None:
    if nodes:
        why = [f"Reason={reason}"] if reason else []
        run(["scontrol", "update", f"NodeName={','.join(sorted(nodes))}", f"State={state}", *why])


def expand(hostlist: str) -> list[str]:
    return run(["scontrol", "show", "hostnames", hostlist]).split()


def settings() -> dict[str, str]:
    """Return the running controller's keys, without those that are unset."""
    pairs = re.findall(r"(?m)^(\w+) *= (.*?) *$", run(["scontrol", "show", "config"]))
    return {key: value for key, value in pairs if value != "(null)"}


def number(value: str) -> int:
    """Read a setting such as '120 sec'. NONE and INFINITE are 0."""
    return int(re.sub(r"\D.*", "", value) or 0)


def load(path: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(storage.read(path) or "{}")
    return found
