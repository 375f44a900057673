"""The Ansible controller's half of a change that undoes itself: confirm it on a new connection."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import MotleyError
from .cluster import ClusterAction

# ssh keeps an option's first value. The probes end a connection that the change has cut.
_UNSHARED = (
    "-o ControlMaster=no -o ControlPath=none -o ServerAliveInterval=5 -o ServerAliveCountMax=4"
)
_GRACE_S = 90


class UndoingAction(ClusterAction):
    def change(self, module: str, seconds: int, **args: Any) -> dict[str, Any]:
        """Run a module that is built on module_utils.undo, through all of its steps."""
        args["fence"] = self._task.args.get("fence") or None
        if self.check_mode:
            return self.call(module, **args)
        args.update(change_id=secrets.token_hex(8), undo_after=seconds)
        with self._unshared():
            try:
                tried = answer = self.call(module, step="try", **args)
            except AnsibleError:
                # Only a connection that is opened after the change has ended proves anything.
                tried = answer = self._insist(module, "wait", args)
            if answer["state"] == "pending":
                answer = self._insist(module, "keep", args)
        if answer["state"] == "untried":
            raise MotleyError(f"The connection broke before the {module} change began. Run again.")
        if answer["state"] == "undone":
            why = answer["why"] or (
                f"no new SSH connection reached this host within {seconds} s of it. Correct what "
                f"cuts SSH off, or if the host is only slow, raise {module}_undo_after"
            )
            raise MotleyError(f"The {module} change was undone: {why.rstrip('.')}.")
        if answer["state"] == "kept" and self._connection.transport == "local":
            self.warn([f"Ansible runs on this host, so the {module} change was not tried on SSH."])
        return {
            **tried,
            "changed": tried["changed"] or answer["state"] == "kept",
            "state": answer["state"],
        }

    def _insist(self, module: str, step: str, args: dict[str, Any]) -> dict[str, Any]:
        """Try until the host answers, as it does again once it has undone the change."""
        deadline = time.monotonic() + args["undo_after"] + _GRACE_S
        while True:
            self._connection._shell.tmpdir = None
            try:
                self._connection.reset()
                return self.call(module, step=step, **args)
            except AnsibleError as error:
                if time.monotonic() > deadline:
                    self._connection._shell.tmpdir = None
                    raise MotleyError(
                        f"The {module} change cut off SSH. It was due to be undone after "
                        f"{args['undo_after']} s, but the host still does not answer: {error} "
                        "Look at its console; a reboot undoes the change too."
                    ) from None
                time.sleep(2)

    @contextmanager
    def _unshared(self) -> Iterator[None]:
        """Give each command a connection of its own: rules let an established one through."""
        connection = self._connection
        # The shared one may not survive the change, and later tasks would hang on it.
        connection.reset()
        if connection.transport != "ssh":
            yield
            return
        given = connection.get_option("ssh_args")
        connection.set_option("ssh_args", f"{_UNSHARED} {given or ''}")
        try:
            yield
        finally:
            connection.set_option("ssh_args", given)
