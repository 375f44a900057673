"""The device plugins' share of a worker's stack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..nvidia import options as nvidia
from ..part import Data, Part
from ..values import suggest
from . import settings, vendors
from .settings import SETTLED, Settings


class DevicePlugin(Part):
    key = "device_plugin"
    options = settings.VARIABLES

    def parse(self, value: object, what: str) -> dict[str, Any]:
        return settings.parse_section(value, what)

    def applies(self, hardware: Data, options: Data) -> bool:
        return bool(options.get("worker") and vendors.cards(hardware))

    def fit(self, wanted: Data, survey: Data) -> dict[str, Any]:
        options = survey.get("options", {}).get(self.key, {})
        section = {}
        for vendor in vendors.cards(survey["hardware"]):
            given = settings.stated(wanted, vendor)
            if not given.get(SETTLED):
                given = _settle(vendor, given, options)
            section.update({f"{vendor}.{key}": value for key, value in given.items()})
        return settings.within(section, survey["hardware"])

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        present = vendors.cards(survey["hardware"])
        named = {**(survey.get("stack") or {}).get(self.key, {}), **wanted}
        for name in settings.strangers(named, options, present):
            raise InputError(
                f"A device plugin is set for the vendor {name!r}.{suggest(name, present)} "
                "Correct the name, or set it only for pools that have such cards."
            )
        for vendor, cards in present.items():
            settings.from_variables(options, vendor)
            chosen = settings.of(wanted, vendor)
            if chosen.enabled:
                _check(vendor, chosen, cards)
                if vendor == "nvidia":
                    _check_mig(chosen.mig_strategy, _layouts(cards, survey))


def _settle(vendor: str, given: Data, options: Data) -> dict[str, Any]:
    try:
        chosen = {**settings.from_variables(options, vendor), **given}
    except InputError:
        chosen = dict(given)  # For `check` to refuse, for all hosts at once.
    chosen.update(settings.from_owner(options.get("foreign", ()), vendor))
    return {**settings.defaults(vendor, chosen.get("enabled", True)), **chosen, SETTLED: True}


def _check(vendor: str, chosen: Settings, cards: Sequence[Data]) -> None:
    row = vendors.row(vendor)
    usual = {vendors.usual_resource(vendor, card) for card in cards}
    missing = []
    if not chosen.image:
        missing.append(f"device_plugin_images.{vendor} to {row.repository}:TAG@sha256:DIGEST")
    if not (chosen.resource or row.resource):
        missing.append(f"device_plugin_resources.{vendor} to the name that the plugin advertises")
    if missing:
        raise InputError(
            f"The {vendor} card at {cards[0].get('address')} needs a device plugin, for which "
            f"Motley has no default. Set {', and '.join(missing)}, or give the same in the "
            f"release. If the plugin is somebody else's, set device_plugin_enabled.{vendor} to "
            "false. If pods are not to use the card, give it kind 'ignore' in motley_accelerators."
        )
    if row.resource and chosen.resource and (usual != {chosen.resource} or chosen.time_slices > 1):
        raise InputError(
            f"The resource for {vendor} is set to {chosen.resource!r}, but that plugin chooses "
            f"its own names. Remove device_plugin_resources.{vendor}, or the release's resource."
        )
    if chosen.time_slices > 1 and vendor != "nvidia":
        raise InputError(
            f"time_slices for {vendor} is {chosen.time_slices}, but only NVIDIA's plugin gives "
            "slices a name of their own, so one would pass for a card. Remove the setting."
        )


def _layouts(cards: Sequence[Data], survey: Data) -> list[list[str] | None]:
    """Return each card's MIG profiles once nvidia_mig is applied, or None for a whole card."""
    variable = survey.get("options", {}).get("nvidia", {}).get("mig")
    try:
        planned = nvidia.parse({}, {"mig": variable}, survey["hardware"]).mig if variable else {}
    except InputError:
        return []  # That part refuses it.
    found: list[list[str] | None] = []
    for card in cards:
        mig = card.get("mig")
        if card.get("address") in planned:
            found.append(planned[card["address"]] or None)
        elif isinstance(mig, Mapping) and mig.get("enabled"):
            found.append([each.get("profile") for each in mig.get("instances") or []])
        else:
            found.append(None)
    return found


def _check_mig(strategy: str, layouts: Sequence[list[str] | None]) -> None:
    if strategy == "mixed" or all(layout is None for layout in layouts):
        return
    remedy = "Set device_plugin_mig_strategy, or the release's mig_strategy, to mixed and upgrade"
    if strategy == "none":
        raise InputError(
            "The MIG strategy is none, so pods would get cards that have MIG on and cannot use "
            f"them. {remedy}, or turn MIG off with nvidia_mig."
        )
    found = {p for layout in layouts for p in layout or ["whole or empty cards"] if p}
    if len(found) > 1:
        raise InputError(
            "The MIG strategy is single, which needs one profile on every card, and the node has "
            f"{', '.join(sorted(found))}. {remedy}, or make nvidia_mig uniform."
        )


PART = DevicePlugin()
