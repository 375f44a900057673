"""Read the role's variables and a release's section."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ..cards import CARDS
from ..errors import InputError
from ..hardware.pci import parse_address
from ..packages import versions
from ..values import parse_flag, parse_mapping, parse_names, suggest
from . import layouts, support
from .state import parse_version

_Value = TypeVar("_Value")
TOOLS = ("container_toolkit", "dcgm")
NAMES = (
    *("driver_version", "source", "packages", "modules", "persistence", "fabric_manager"),
    *("peer_memory", *TOOLS, "power_limit", "mig"),
)
DEFAULT_LIMIT = 0.0


class Options(NamedTuple):
    version: str | None
    source: str | None
    packages: list[str]
    modules: str | None
    persistence: bool
    fabric_manager: bool
    peer_memory: bool
    tools: dict[str, str | None]  # Each that is wanted, with its version if one is named.
    power: dict[str, float]  # Watts or DEFAULT_LIMIT, by address.
    mig: dict[str, list[str]]  # Profiles by address; none turns MIG off.
    warnings: list[str]


def parse_section(value: object, what: str) -> dict[str, Any]:
    section: dict[str, Any] = {}
    for key, given in parse_mapping(value, what, ("driver", "modules", *TOOLS)).items():
        if key == "driver":
            section[key] = parse_version(given, f"{what}.{key}")
        elif key == "modules":
            section[key] = _choice(given, f"{what}.{key}", support.FLAVOURS)
        else:
            section[key] = None if given is None else versions.parse_version(given, f"{what}.{key}")
    return section


def parse(
    wanted: Mapping[str, Any], given: Mapping[str, Any], hardware: Mapping[str, Any]
) -> Options:
    """Join a node's release section and variables; the release comes first."""

    def flag(key: str, default: bool) -> bool:
        value = given.get(key)
        return default if value in (None, "") else parse_flag(value, f"nvidia_{key}")

    cards = support.cards(hardware)
    warnings: list[str] = []
    version = parse_version(given.get("driver_version"), "nvidia_driver_version")
    modules = _choice(given.get("modules"), "nvidia_modules", support.FLAVOURS)
    options = Options(
        version=wanted.get("driver") or version,
        source=_choice(given.get("source"), "nvidia_source", ("distribution", "nvidia")),
        packages=_packages(given.get("packages")),
        modules=wanted.get("modules") or modules,
        persistence=flag("persistence", True),
        fabric_manager=flag("fabric_manager", True) and bool(hardware.get("nvswitches")),
        peer_memory=flag("peer_memory", False),
        tools={key: wanted.get(key) for key in TOOLS if flag(key, False) or wanted.get(key)},
        power=_by_card(given.get("power_limit"), "nvidia_power_limit", cards, _watts, warnings),
        mig=_layouts(given.get("mig"), cards, warnings),
        warnings=warnings,
    )
    if any(options.power.values()) and not options.persistence:
        raise InputError(
            "nvidia_power_limit is set and nvidia_persistence is false, so an idle GPU would "
            "forget its limit. Remove one of the two."
        )
    if options.peer_memory and not any(nic.get("rdma") for nic in hardware.get("nics") or []):
        raise InputError(
            "nvidia_peer_memory is true, but this node has no RDMA adapter with a driver. "
            "Install the adapter's driver first, or set it only for pools that have one."
        )
    return options


def _choice(value: object, what: str, choices: Sequence[str]) -> str | None:
    word = "" if value is None else str(value).strip().lower()
    if word not in ("", "auto", *choices):
        raise InputError(
            f"{what} is {value!r}.{suggest(word, choices)} Write auto, {' or '.join(choices)}."
        )
    return word if word in choices else None


def _packages(value: object) -> list[str]:
    names = re.findall(r"[^,\s]+", " ".join(parse_names(value, "nvidia_packages")))
    for name in names:
        if not versions.NAME.fullmatch(name.replace("{branch}", "0")):
            raise InputError(f"nvidia_packages has {name!r}. Give names only, without versions.")
    return names


def _watts(value: object, what: str) -> float:
    text = str(value).strip().lower()
    found = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{1,2})?)\s*(?:w|watts?)?", text)
    if text != "default" and not (found and float(found[1])):
        raise InputError(f"{what} is {value!r}. Write watts, such as 300 or 300W, or default.")
    return float(found[1]) if found else DEFAULT_LIMIT


def _layouts(
    value: object, cards: Sequence[support.Card], warnings: list[str]
) -> dict[str, list[str]]:
    if isinstance(value, Mapping) and any(re.match(r"\s*[0-9][gc]", str(k), re.I) for k in value):
        value = {"all": value}
    chosen = _by_card(value, "nvidia_mig", cards, layouts.parse, warnings)
    able = [card for card in cards if layouts.is_possible(card)]
    # A layout for all cards passes over a display adapter beside them.
    common = _by_card(value, "nvidia_mig", cards, layouts.parse, [], only_all=True) if able else {}
    for card in cards:
        layout = chosen.get(card["address"])
        if layout and (card in able or layout != common.get(card["address"])):
            layouts.check(card, layout)
    return {c["address"]: chosen[c["address"]] for c in able if c["address"] in chosen}


def _by_card(
    value: object,
    what: str,
    cards: Sequence[support.Card],
    read: Callable[[object, str], _Value],
    warnings: list[str],
    only_all: bool = False,
) -> dict[str, _Value]:
    """Give each card the value for its address, or else its family, or else `all`."""
    if value is None or value == "":
        return {}
    families = {card.family for key, card in CARDS.items() if key.startswith("10de:")}
    families |= {card["family"] for card in cards if card.get("family")}
    values: dict[str, _Value] = {}
    addresses = set()
    for key, each in (value if isinstance(value, Mapping) else {"all": value}).items():
        word = str(key).strip().lower()
        address = parse_address(word) or parse_address(f"0000:{word}")
        if not address and word not in ("all", *families):
            raise InputError(
                f"{what} has the key {key!r}.{suggest(word, families)} Write all, a family such "
                'as h100, or a PCI address in quotes, such as "0000:18:00.0".'
            )
        if (address or word) in values:
            raise InputError(f"{what} names {address or word} twice. Keep one.")
        values[address or word] = read(each, what if word == "all" else f"{what}.{key}")
        addresses |= {address} if address else set()
    here = [card["address"] for card in cards]
    if absent := sorted(addresses - set(here)):
        text = f"{what} names {', '.join(absent)}, but the GPUs are at {', '.join(here)}."
        if len(absent) == len(addresses):
            raise InputError(f"{text} Correct the address.")
        warnings.append(text)  # One lost card must not stop the whole run.
    found = {}
    for card in cards:
        keys = ("all",) if only_all else (card["address"], support.family(card), "all")
        key = next((key for key in keys if key in values), None)
        if key:
            found[card["address"]] = values[key]
    return found
