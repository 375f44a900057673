"""Install packages through the site's proxy and mirrors, unless the task names its own."""

from __future__ import annotations

from typing import Any

from ..action_utils.base import Action


class ActionModule(Action):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        return self.call("packages", **{**self.site, **args})
