"""This node in Slurm, through scontrol."""

from __future__ import annotations

import re
import time
from typing import NamedTuple

from ..command import run
from ..errors import MotleyError
from .own import Crowd, Standing, purpose_of

_TIMEOUT = 10
# Slurm notes a reason's time in whole seconds. After this, none can come that is as old as ours.
_SETTLE = 1.1
_REASON = re.compile(r"^ *Reason=(.*?)(?: \[[^\]\s]*@[^\]]*\])? *$", re.MULTILINE)
_SLURMS_OWN = ("Node unexpectedly rebooted", "Not responding")


class Presence(NamedTuple):
    busy: bool  # A job has it, though none of the job's steps may run.
    heard: bool
    started: int | None  # When the slurmd that last registered began, by the node's clock.
    lost: bool  # Slurm has marked it down for its absence, and nobody has drained it.


def _ask(*argv: str) -> str:
    return run(argv, env={"SLURM_TIME_FORMAT": "%s"}, timeout=_TIMEOUT)


class SlurmNode:
    def __init__(self, name: str) -> None:
        self._name, self._rebooting = name, False

    def standing(self) -> Standing:
        # Reservations first: a rollout drains a node before it ends its reservation.
        reserved = self._is_reserved()
        shown = _ask("scontrol", "--all", "show", "node", self._name)
        state = "".join(re.findall(r"^ *State=(\S+)", shown, re.MULTILINE)[:1])
        out = bool(re.search(r"DRAIN|(?<!_)DOWN|FAIL|REBOOT", state))
        reason = "".join(_REASON.findall(shown)[:1]) if out else ""
        self._rebooting = "REBOOT" in state
        return Standing(reason, purpose_of(reason), out or reserved)

    def presence(self) -> Presence:
        shown = _ask("scontrol", "--all", "show", "node", self._name)
        state = "".join(re.findall(r"^ *State=(\S+)", shown, re.MULTILINE)[:1])
        started = re.search(r"\bSlurmdStartTime=(\d+)\s", shown)
        down = state.startswith("DOWN") and not re.search("DRAIN|FAIL|REBOOT", state)
        return Presence(
            busy=bool(re.search("ALLOC|MIX|COMPLETING", state)),
            heard=not re.search(r"UNKNOWN|NOT_RESPONDING|\*", state),
            started=int(started[1]) if started else None,
            lost=down and "".join(_REASON.findall(shown)[:1]) in _SLURMS_OWN,
        )

    def close(self, reason: str) -> None:
        _ask("scontrol", "update", f"NodeName={self._name}", "State=DRAIN", f"Reason={reason}")

    def open(self) -> None:
        if self._rebooting:
            raise MotleyError(f"{self._name} stays drained until the reboot that was asked for.")
        _ask("scontrol", "update", f"NodeName={self._name}", "State=RESUME")

    def close_among(self, purpose: str, reason: str, crowd: Crowd) -> bool:
        """Slurm has no compare-and-set, but it dates each drain: the earliest keep theirs."""

        def recent(held: dict[str, int]) -> list[str]:
            return [name for name, at in held.items() if at >= crowd.since]

        before = self._held(purpose)
        if self._name not in before:
            if len(recent(before)) >= crowd.limit:
                return False
            self.close(reason)
        time.sleep(_SETTLE)
        if self._name not in recent(self._held(purpose))[crowd.limit :]:
            return True
        self.open()
        return False

    def leave_crowd(self, purpose: str) -> None:
        """The drains themselves are what is counted."""

    def _held(self, purpose: str) -> dict[str, int]:
        """Return the time of each drain for the purpose, the earliest first."""
        # Slurm 24.11 goes on showing a resumed node's reason.
        only = "--states=drain"
        listing = _ask("sinfo", "--all", "--Node", "--noheader", only, "--format=%H|%N|%E")
        rows = re.findall(rf"^(\d+)\|([^|]+)\|motley: {purpose}:", listing, re.MULTILINE)
        return {name: at for at, name in sorted((int(at), name) for at, name in rows)}

    def _is_reserved(self) -> bool:
        shown = _ask("scontrol", "--oneliner", "show", "reservations")
        pattern = r"^ReservationName=(motley[_-]\S+) .*?\bNodes=(\S*)"
        return any(
            nodes == self._name or name == "motley-pause"
            for name, nodes in re.findall(pattern, shown, re.MULTILINE)
        )
