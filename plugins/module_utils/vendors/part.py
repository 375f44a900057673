"""A part of the stack that is described by a recipe."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .. import storage
from ..distribution import Distribution
from ..errors import InputError, MotleyError
from ..packages import frozen
from ..part import Data, Part
from ..values import parse_flag, parse_mapping
from . import devices, offers, versions
from .recipe import Node, Recipe, label

Parser = Callable[[object, str], Any]


def driver_parser(example: str) -> Parser:
    def parse(value: object, what: str) -> str:
        if str(value).strip().lower() == versions.KERNEL:
            return versions.KERNEL
        return versions.parse(value, what, f"{example}', or '{versions.KERNEL}")

    return parse


def installed_version(installed: Data, *names: str) -> str | None:
    return next((versions.plain(installed[n].version) for n in names if n in installed), None)


class VendorPart(Part):
    """Each key of the release's section is also a variable of the role, which the release beats."""

    what = ""
    parsers: Mapping[str, Parser] = {}
    drivers: tuple[str, ...] = ()  # The kernel modules that may take the cards.

    def __init__(self) -> None:
        self.options = (*self.parsers, "enabled", *(["group"] if self.drivers else []))

    def serves(self, card: Data) -> bool:
        raise NotImplementedError

    def versions(self, installed: Data) -> dict[str, str | None]:
        """Say what the node has, under the release's keys."""
        raise NotImplementedError

    def recipe(self, chosen: Data, node: Node) -> Recipe:
        raise NotImplementedError

    def cards(self, hardware: Data) -> list[Data]:
        found = hardware.get("accelerators") or []
        return [card for card in found if self.serves(card) and not devices.is_passed(card)]

    def parse(self, value: object, what: str) -> dict[str, Any]:
        section = parse_mapping(value, what, self.parsers)
        return {key: self._read(key, each, f"{what}.{key}") for key, each in section.items()}

    def applies(self, hardware: Data, options: Data) -> bool:
        try:
            enabled = self._is_enabled(options)
        except InputError:
            enabled = True
        return enabled and (not self.drivers or bool(self.cards(hardware)))

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        release = storage.read(Path("/etc/os-release")) or ""
        minor = re.search(r"^VERSION_ID=\W?([\d.]+)", release, re.M)
        return {
            "versions": self.versions(installed),
            "kernel": os.uname().release,
            "minor": minor[1] if minor else "",
            "stale": devices.stale(self.drivers) if self.cards(hardware) else [],
        }

    def fit(self, wanted: Data, survey: Data) -> dict[str, Any]:
        """A node keeps its versions as a set: once one of them moves, the rest are chosen anew."""
        given = {key: value for key, value in wanted.items() if value is not None}
        has = {key: value for key, value in survey[self.key]["versions"].items() if value}
        if self._differences(given, has, lambda key: key != "driver"):
            return given
        return {**has, **given}

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        recipe = self.plan(wanted, options, survey)
        if self.drivers and survey.get("image", {}).get("running") and not self.fit(wanted, survey):
            frozen.refuse(list(recipe.held))

    def read(self, options: Data) -> dict[str, Any]:
        """Check the role's variables, and return those that a release may also set."""
        self._is_enabled(options)
        self.group(options)
        return {key: self._read(key, options.get(key), f"{self.key}_{key}") for key in self.parsers}

    def plan(self, wanted: Data, options: Data, survey: Data) -> Recipe:
        own = self.read(options)
        given = {k: v for layer in (own, wanted) for k, v in layer.items() if v is not None}
        system, seen = Distribution(**survey["distribution"]), survey[self.key]
        node = Node(system, seen["minor"], seen["kernel"], self.cards(survey["hardware"]), survey)
        if (self.drivers or any(given.values())) and not system.is_supported:
            try:
                system.require(self.what)
            except MotleyError as error:
                known = str(error).rpartition(", or ")[0]
                raise MotleyError(f"{known}, or set {self.key}_enabled to false.") from None
        return self.recipe(self.fit(given, survey), node)

    def group(self, options: Data) -> str | None:
        value = options.get("group")
        if value is None or value == "":
            return None
        name = str(value).strip()
        if isinstance(value, bool) or not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII):
            raise InputError(f"{self.key}_group is {value!r}. Write a group's name, like render.")
        return name

    def lacks(self, wanted: Data, options: Data, survey: Data) -> list[str]:
        try:
            offers.rehearse(self.plan(wanted, options, survey), options.get("site"))
        except MotleyError as error:
            return [str(error).rstrip(".")]
        return []

    def departures(self, wanted: Data, survey: Data) -> list[str]:
        seen = survey[self.key]
        found = [
            f"{self.key}.{key} is {seen['versions'][key] or 'not installed'}, not {wanted[key]}"
            for key in self._differences(wanted, seen["versions"], lambda key: True)
        ]
        found += [f"the loaded module {name} is not the installed one" for name in seen["stale"]]
        return found + [
            f"{label(card)} has no driver" for card in self.undriven(survey["hardware"])
        ]

    def undriven(self, hardware: Data) -> list[Data]:
        return [card for card in self.cards(hardware) if self.drivers and not card["driver"]]

    def _differences(self, wanted: Data, has: Data, counts: Callable[[str], bool]) -> list[str]:
        named = (key for key in has if isinstance(wanted.get(key), str) and counts(key))
        return [key for key in named if not versions.fits(versions.plain(wanted[key]), has[key])]

    def _read(self, key: str, value: object, what: str) -> Any:
        return None if value is None or value == "" else self.parsers[key](value, what)

    def _is_enabled(self, options: Data) -> bool:
        value = options.get("enabled")
        return value is None or parse_flag(value, f"{self.key}_enabled")
