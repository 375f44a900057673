"""Run the module `kernel`, and if it reboots the node, wait for that and run it again."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..action_utils.base import Action
from ..module_utils.errors import MotleyError
from ..module_utils.kernel import arguments, boot, part


class ActionModule(Action):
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
        self._await_boot(old_boot, part.reboot_timeout(options))
        after = self.call("kernel", **args, rebooted=True)
        diff = [*before.get("diff", []), *after.get("diff", [])]
        return {**after, "changed": True, "rebooted": True, "diff": diff}

    def _await_boot(self, old_boot: str, seconds: int) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(5)
            with suppress(AnsibleConnectionFailure):
                self._connection.reset()
                said = self._low_level_execute_command(f"cat {boot.BOOT_ID}", sudoable=False)
                if not said["rc"] and old_boot not in said["stdout"]:
                    # The old boot's directory for modules may have gone with it.
                    self._connection._shell.tmpdir = None
                    return
        raise MotleyError(
            f"The node has not come back {seconds} s after its reboot. Look at its console. If a "
            "kernel on trial hangs, a power cycle boots the old one; if the node is just slow, "
            "raise kernel_reboot_timeout."
        )
