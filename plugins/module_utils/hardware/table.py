"""The table of cards, and the site's additions to it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..cards import CARDS, Card
from ..errors import InputError
from ..values import MIB, parse_count, parse_list, parse_mapping, parse_size, parse_text, suggest

KINDS = ("asic", "fpga", "gpu")
CHASSIS, IGNORE = "chassis", "ignore"
_KEYS = (
    *("pci_id", "kind", "vendor", "family", "model", "memory", "memory_mib", "target"),
    *("device_class", "driver_from", "driver_until", "driver_modules"),
)
_BRANCH = ("[1-9][0-9]{2}", "570")
# What a row may ask of each vendor's driver: a pattern, and an example.
_NEEDS = {
    "10de": {"from": _BRANCH, "until": _BRANCH, "modules": ("open|proprietary", "open")},
    "1002": {"from": (r"[0-9]{1,2}(\.[0-9]{1,2}){1,2}", "6.4.1")},
}


class Table:
    def __init__(self, own: Mapping[str, Card] | None = None) -> None:
        self._own = own or {}

    @property
    def cards(self) -> dict[str, Card]:
        """Every row that describes one model of accelerator."""
        rows = {**CARDS, **self._own}
        return {key: row for key, row in rows.items() if row.kind in KINDS and "*" not in key}

    def card(self, pci_id: str | None) -> Card | None:
        """A row for one device outranks one for its vendor."""
        pci_id = pci_id or ""
        return self._own.get(pci_id) or CARDS.get(pci_id) or self._own.get(f"{pci_id[:4]}:*")


BUILT_IN = Table()


def parse_table(value: object, what: str) -> Table:
    """Read a list of entries with `pci_id`, or a mapping from that id to the rest."""
    if isinstance(value, Mapping) and "pci_id" not in value:
        value = [
            {**parse_mapping(entry, f"{what}.{key}"), "pci_id": key} for key, entry in value.items()
        ]
    own: dict[str, Card] = {}
    for item in [value] if isinstance(value, Mapping) else parse_list(value or None, what):
        entry = parse_mapping(item, f"{what}: an entry", _KEYS)
        pci_id = _pci_id(entry.get("pci_id"), what)
        if pci_id in own:
            raise InputError(f"{what} lists {pci_id} twice. Keep one entry.")
        stated = {key: item for key, item in entry.items() if item not in (None, "")}
        own[pci_id] = _card(pci_id, stated, f"{what}: {pci_id}")
    return Table(own)


def _pci_id(value: object, what: str) -> str:
    found = re.fullmatch(
        r"\[?(?:0x)?([0-9a-f]{4}):(?:0x)?([0-9a-f]{4}|\*)\]?", str(value).strip().lower()
    )
    if not found:
        raise InputError(
            f"{what} has the pci_id {value!r}. Write it as 'lspci -nn' does, and in quotes, "
            'such as "1e52:401e", or "1e52:*" for all of a vendor\'s devices.'
        )
    return f"{found[1]}:{found[2]}"


def _card(pci_id: str, entry: Mapping[str, object], what: str) -> Card:
    known = CARDS.get(pci_id, Card("", None, None, kind="gpu" if pci_id[:4] in _NEEDS else "asic"))

    def text(key: str, pattern: str = ".+", example: str = "some text") -> str | None:
        if key not in entry:
            return None
        given = parse_text(entry[key], f"{what}: {key}")
        given = given if key in ("model", "device_class") else given.lower()
        if not re.fullmatch(pattern, given):
            raise InputError(f"{what}: {key} is {entry[key]!r}. Write one like {example!r}.")
        return given

    kind, kinds = text("kind", ".*") or known.kind, (*KINDS, CHASSIS, IGNORE)
    if kind not in kinds:
        raise InputError(
            f"{what}: kind is {kind!r}.{suggest(kind, kinds)} Choose from: {', '.join(kinds)}."
        )
    family = text("family", "[a-z][a-z0-9_]{0,23}", "x100")
    if family and known.family not in ("", family):
        raise InputError(
            f"{what}: family is {family!r}, and Motley's own table calls this card {known.family}, "
            "which names classes and GRES. Remove the key."
        )
    if family and pci_id.endswith("*"):
        raise InputError(f"{what}: a family names one model. Give each id a row of its own.")
    forms = _NEEDS.get(pci_id[:4], {}) if kind == "gpu" else {}
    for key in entry:
        if key.startswith("driver_") and key[7:] not in forms:
            raise InputError(
                f"{what}: {key} means nothing for this card. It is for NVIDIA's GPUs, and "
                "driver_from also for AMD's. Remove the key."
            )
    if isinstance(entry.get("driver_from"), float):
        raise InputError(
            f"{what}: driver_from is {entry['driver_from']!r}, a YAML number, which drops "
            "trailing zeros. Quote the version."
        )
    needs = {key: given for key, form in forms.items() if (given := text(f"driver_{key}", *form))}
    if "until" in needs and needs["until"] < needs.get("from", ""):
        raise InputError(
            f"{what}: driver_until is {needs['until']}, before driver_from {needs['from']}. "
            "Correct one of them."
        )
    return Card(
        family=family or known.family,
        own_family=bool(family and not known.family),
        needs=tuple(needs.items()),
        memory_mib=_memory(entry, what) or known.memory_mib,
        target=text("target", "[a-z][a-z0-9_.-]*", "gfx1100") or known.target,
        model=text("model", example="Wormhole n300") or known.model,
        kind=kind,
        vendor=text("vendor", "[a-z][a-z0-9]*", "tenstorrent"),
        device_class=text("device_class", r"\w[\w.-]*", "tenstorrent"),
        own_model="model" in entry,
    )


def _memory(entry: Mapping[str, object], what: str) -> int | None:
    if "memory" in entry and "memory_mib" in entry:
        raise InputError(f"{what} has both memory and memory_mib. Keep one.")
    if "memory_mib" in entry:
        return parse_count(entry["memory_mib"], f"{what}: memory_mib", minimum=1)
    return parse_size(entry["memory"], f"{what}: memory") // MIB if "memory" in entry else None
