"""Run the module `container_runtime` with the survey's findings, and log no mirror's password."""

from __future__ import annotations

from typing import Any

from ..action_utils.base import Action
from ..action_utils.remote import unlogged
from ..module_utils.container_runtime.part import PART


class ActionModule(Action):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        survey = self.variable("__discovery_result")["survey"]
        options = survey["options"][PART.key]
        PART.check({}, options, survey)
        with unlogged(self):
            return self.call(
                "container_runtime",
                options=options,
                registries=self.variable("container_runtime_mirrors"),
                hardware={"accelerators": survey["hardware"]["accelerators"]},
                **args,
                **self.site,
            )
