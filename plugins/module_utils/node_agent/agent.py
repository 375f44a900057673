"""Say how the node is, take it to the image that it is assigned, and rejoin after a boot."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import occupancy, services
from ..command import attempt, run
from ..errors import MotleyError
from ..health.paths import HOOK
from ..netboot import protocol
from ..self_drain import holds
from ..self_drain.slurm import SlurmNode
from . import boot, look
from .servers import Servers

PURPOSE = "image"
# A node that was given another image than it was assigned may well be given the same again.
LOOP_GUARD_S = 1800
Status = tuple[str, str]


class Agent:
    def __init__(self, root: Path, say: Callable[[str], None]) -> None:
        self._root, self._say, self._servers = root, say, Servers(root)
        self._image = self._read(str(protocol.RUNNING)[1:])
        self._status: Status = ("", "")
        # Once the node is as it should be, the controller is asked nothing until that changes.
        self._settled = self._booted = False

    def _read(self, name: str) -> str:
        return (self._root / name).read_text().strip()

    @property
    def _uptime(self) -> int:
        return int(float(self._read("proc/uptime").split()[0]))

    def turn(self) -> bool:
        """Look, act and check in. Say whether the next turn should come soon."""
        note = look.note(self._root)
        try:
            status = self._decide(note)
        except (MotleyError, OSError) as error:
            status = ("fault", str(error))
        if status != self._status:
            self._say(": ".join(filter(None, status)))
        self._status = status
        report = {
            "image": self._image,
            "boot_id": self._read("proc/sys/kernel/random/boot_id"),
            "kind": note["kind"],
            "state": status[0],
            "detail": status[1][:1000],
            "uptime": self._uptime,
        }
        self._servers.ask(protocol.CHECK_IN_URL, json.dumps(report).encode())
        if status[0] == "rebooting":
            run(["systemctl", "reboot"])
        return status[0] == "starting"

    def _decide(self, note: dict[str, Any]) -> Status:
        assigned = self._servers.assignment()
        if assigned and assigned != self._image:
            if assigned == note["assigned"] and self._uptime < LOOP_GUARD_S:
                return "fault", (
                    f"It was assigned {protocol.short(assigned)} and given "
                    f"{protocol.short(self._image)}. It tries again every {LOOP_GUARD_S // 60} min."
                )
            return self._leave(f"for the image {protocol.short(assigned)}")
        if not self._booted:
            system = attempt(["systemctl", "is-system-running"]).out.strip()
            if system not in ("running", "degraded"):
                return "starting", f"systemd is {system or 'silent'}"
            self._booted = True
        if note["kind"] != protocol.COMPUTE:
            return "ready", ""
        if not note["kept"]:
            return self._blank(note)
        if not services.is_active("slurmd"):
            return "fault", "slurmd does not run."
        return ("ready", "") if self._settled else self._rejoin(note, assigned is not None)

    def _blank(self, note: dict[str, Any]) -> Status:
        if (note["fault"] or "").startswith(boot.UNASKED) and not look.is_configured(self._root):
            statuses = {each.status for each in self._servers.ask(protocol.KEPT_URL)}
            if 200 in statuses:
                return self._leave("for what was kept")
            if statuses == {404}:
                look.amend(self._root, fault=None)
                return "blank", ""
        return ("fault", note["fault"]) if note["fault"] else ("blank", "")

    def _leave(self, why: str) -> Status:
        node, serving = holds.this_node(self._root), services.is_active("slurmd")
        busy = False
        if isinstance(node, SlurmNode):
            try:
                if waiting := self._close(node, why, serving):
                    return "draining", waiting
                busy = serving and node.presence().busy
            except MotleyError:
                if serving:
                    raise
        elif serving:
            raise MotleyError("slurmd runs, and the node does not know its name. Run 'site'.")
        if busy or occupancy.runs_job():
            return "draining", f"It reboots {why} when its jobs have ended."
        return "rebooting", why

    def _close(self, node: SlurmNode, why: str, serving: bool) -> str | None:
        """See that no job can start, or say what the node is waiting for."""
        standing = node.standing()
        if standing.reason.startswith("motley:") or node.presence().lost:
            return None
        if standing.reason:
            return f"It does not reboot {why} under somebody else's drain: {standing.reason}"
        if not serving:
            return None
        self._settled = False
        if holds.close(node, PURPOSE, f"reboots {why}", None, self._root) == holds.HELD:
            return None
        return f"It reboots {why} once it is drained, or no longer reserved."

    def _rejoin(self, note: dict[str, Any], confirmed: bool) -> Status:
        """`confirmed` says that the servers want the image that the node runs."""
        node = holds.this_node(self._root)
        if not isinstance(node, SlurmNode):
            return "ready", ""
        presence = node.presence()
        # Slurm finds that a node has rebooted only when its slurmd registers.
        if not presence.heard or (presence.started or 0) < int(note["began"]):
            if self._uptime > LOOP_GUARD_S // 3:
                return "fault", "Slurm has not heard from this node since its boot."
            return "starting", "Slurm has yet to hear from it"
        ours = node.standing().held_for == PURPOSE
        if ours and not confirmed:
            return "draining", "It stays drained until the boot servers agree on its image."
        if ours or presence.lost:
            hook = self._root / HOOK[1:]
            if hook.exists() and (checked := attempt([str(hook), "show"])).code:
                return "fault", f"It stays out of service: {checked.complaint}"
            if holds.reopen(node, PURPOSE, self._root) or holds.revive(node, self._root):
                self._say("Resumed.")
        self._settled = True
        return "ready", ""
