"""Run the module `kernel`, and if it reboots the node, wait for that and run it again."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..action_utils import bmc, remote
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import MotleyError
from ..module_utils.fence import fence_of
from ..module_utils.kernel import arguments, boot, part
from ..plugin_utils.rollout.ledger import LEASE


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        survey = self.variable("__discovery_result")["survey"]
        options = survey["options"]["kernel"]
        wanted = args["wanted"]
        part.PART.check(wanted, options, survey)
        vfio = survey.get("vfio", {}).get("applies", False)
        if args.get("early") and not part.comes_first(wanted, survey, vfio):
            return {"rebooted": False}
        setting = arguments.parse_iommu(options.get("iommu"))
        args = {
            **args,
            "settings": options,
            "iommu_args": arguments.for_iommu(setting, survey["hardware"], vfio),
            "ansible_boot": boot.boot_id(),
            **self.site,
        }
        before = self.call("kernel", **args)
        old_boot = before.pop("rebooting", None)
        if not old_boot or self.check_mode:
            return {**before, "rebooted": False}
        self._await_boot(old_boot, part.reboot_timeout(options), args.get("fence"))
        after = self.call("kernel", **args, rebooted=True)
        diff = [*before.get("diff", []), *after.get("diff", [])]
        return {**after, "changed": True, "rebooted": True, "diff": diff}

    def _await_boot(self, old_boot: str, seconds: int, fence: dict[str, Any] | None) -> None:
        host = str(self.task_vars["inventory_hostname"])
        seen = self._next_boot(old_boot, seconds)
        late = f"The node has not come back {seconds} s after its reboot."
        if seen is None and bmc.has(self, host):
            try:
                self.stop_if_orphaned()
                self._confirm(fence, seconds)
                bmc.power(self, host, "cycle")
            except MotleyError as error:
                raise MotleyError(f"{late} Its power could not be cycled: {error}") from None
            self.warn([f"{host}: not back {seconds} s after its reboot, so its power was cycled."])
            if (seen := self._next_boot(old_boot, seconds)) is None:
                raise MotleyError(
                    f"{late} Nor has it {seconds} s after a power cycle. Look at its console; if "
                    "it is just slow, raise kernel_reboot_timeout."
                )
        if seen is None:
            raise MotleyError(
                f"{late} Look at its console. If a kernel on trial hangs, a power cycle boots the "
                "old one, and with bmc_address Motley does that itself; if the node is just slow, "
                "raise kernel_reboot_timeout."
            )
        if old_boot in seen:
            raise MotleyError(
                f"The node still answers from its old boot {seconds} s after it was told to "
                "reboot. See what holds it up with 'systemctl list-jobs'."
            )

    def _next_boot(self, old_boot: str, seconds: int) -> str | None:
        """Wait for another boot, and return the last answer, or None if there was none."""
        deadline, seen = time.monotonic() + seconds, None
        while time.monotonic() < deadline:
            time.sleep(min(5, seconds))
            seen = self._boot_id()
            if seen is not None and old_boot not in seen:
                # The old boot's directory for modules may have gone with it.
                self._connection._shell.tmpdir = None
                break
        return seen

    def _boot_id(self) -> str | None:
        with suppress(AnsibleConnectionFailure):
            self._connection.reset()
            said = self._low_level_execute_command(f"cat {boot.BOOT_ID}", sudoable=False)
            return None if said["rc"] else str(said["stdout"])
        return None

    def _confirm(self, fence: dict[str, Any] | None, seconds: int) -> None:
        """A hung node cannot fence this run off, so the ledger must."""
        if not (fence and fence.get("ledger")):
            return
        ledger = partial(
            remote.call, self, self.whole_layout.state_host, "ledger", path=self.copied.path
        )
        if fence_of(ledger(operation="read", hosts=[])["lock"]) != fence:
            raise MotleyError("a rollout has begun since this run did.")
        if "__motley_rollout" in self.task_vars:  # Its lease did not allow for a second wait.
            ledger(operation="write", generation=fence["generation"], lease=LEASE + seconds)
