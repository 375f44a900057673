"""The kubelet's share of a node's stack.

Its settings are in the stack as well as its version. A kubelet that restarts admits its pods anew,
and fails those that no longer fit or whose device plugin is down. So only a rollout changes them,
and a restore takes them back.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..part import Data, Part
from ..values import parse_mapping
from . import config, packages, state, versions
from .options import KIND, NAMES, is_managed, parse


class Kubelet(Part):
    key = "kubelet"
    options = NAMES

    def parse(self, value: object, what: str) -> dict[str, Any]:
        given = parse_mapping(value, what, ("version",))
        return {key: versions.parse(text, f"{what}.{key}") for key, text in given.items()}

    def applies(self, hardware: Data, options: Data) -> bool:
        try:
            return bool(options.get("worker")) and is_managed(options)
        except InputError:
            return True

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        return state.look(installed)

    def fit(self, wanted: Data, survey: Data) -> dict[str, Any]:
        """`config` is never empty, so that a recorded stack also holds a node to no settings."""
        found = survey[self.key]
        given = survey.get("options", {}).get(self.key)
        version, settings = None, found["laid"]
        if given is not None:
            with suppress(InputError):  # `check` reports it.
                asked = parse(given)
                version, settings = asked.version, asked.config
        return {
            "version": wanted.get("version") or found["version"] or version,
            "config": wanted.get("config") or {**KIND, **settings},
        }

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        asked, version = parse(options).config, wanted.get("version")
        config.check(asked, survey[self.key], survey["hardware"])
        if asked and version and versions.minor(version) < versions.DROP_INS_FROM:
            raise InputError(
                f"The inventory sets {', '.join(sorted(asked))}, and kubelet {version} reads no "
                f"drop-in files. Name 1.{versions.DROP_INS_FROM} or later, or remove them."
            )

    def lacks(self, wanted: Data, options: Data, survey: Data) -> list[str]:
        version, found = wanted.get("version"), survey[self.key]
        if not version or (version == found["version"] and not found["packaged"]):
            return []
        return packages.lacks(version, options.get("site") or {}, bool(options.get("check_mode")))

    def departures(self, wanted: Data, survey: Data) -> list[str]:
        found, version = survey[self.key], wanted.get("version")
        if version and found["version"] != version:
            return [f"the kubelet is {found['version'] or 'not installed'}, not {version}"]
        if not found["whole"]:
            return ["the install of the kubelet was interrupted"]
        if found["stale"]:
            return [f"kubelet {found['version']} was installed while another still runs"]
        keys = config.differing(found, wanted["config"]) if wanted.get("config") else []
        return [f"the kubelet runs with other values of {', '.join(keys)}"] if keys else []


PART = Kubelet()
