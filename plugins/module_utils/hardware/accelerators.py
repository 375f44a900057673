"""Make one entry for each card, from the bus, the table of cards and its driver."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..cards import CARDS, Card
from .attributes import read_detail
from .detail import Detail
from .kinds import VENDORS, accelerator_kind
from .nvidia import chip_target
from .pci import Function, bus_order, why_dead
from .pci_ids import PciIds
from .table import KINDS, Table
from .tree import Tree

# Driver versions reserve slightly different amounts. A larger gap is real: ECC off, or a vGPU.
_MEMORY_TOLERANCE = 0.02

_CARD_NAMED = {card.model: card for card in CARDS.values()}


class Cards(NamedTuple):
    working: list[dict[str, Any]]
    lost: list[dict[str, Any]]


def cards_on_bus(
    tree: Tree, functions: Sequence[Function], details: Mapping[str, Detail], table: Table
) -> Cards:
    slots: dict[str, list[Function]] = {}
    virtual: dict[str, list[str]] = {}
    for function in functions:
        if function.virtual:
            parent = tree.link_name(f"{function.path}/physfn") or ""
            virtual.setdefault(parent[:-2], []).append(function.address)
        elif accelerator_kind(function, table):
            slots.setdefault(function.slot, []).append(function)

    cards, names = Cards([], []), PciIds(tree)
    for own in slots.values():
        first = own[0]
        # A guest may be resetting its card, and no job here depends on that one.
        reason = None if first.driver == "vfio-pci" else why_dead(tree, first)
        if reason:
            cards.lost.append({"address": first.address, "pci_id": first.pci_id, "reason": reason})
            tree.warn(
                f"The accelerator at {first.address} ({first.pci_id or 'unknown id'}) is lost: "
                f"{reason}. Look in the kernel's log, and power-cycle the node."
            )
            continue
        detail = details.get(first.address, Detail())
        if first.driver and detail.driver not in (None, first.driver):
            detail = Detail()  # Saved before the card went to another driver.
        if detail.driver != "nvidia" and first.driver != "nvidia":  # CUDA needs /dev/nvidiaN.
            row = table.card(first.pci_id)
            detail = detail.over(read_detail(tree, own, row and row.device_class))
        entry = _entry(first, accelerator_kind(first, table), detail, names, table)
        cards.working.append({**entry, "virtual_functions": virtual.get(first.slot, [])})
    return cards


def cards_from_driver(tree: Tree, details: Mapping[str, Detail], table: Table) -> Cards:
    """List the GPUs that a driver describes, for when there is no bus to look at."""
    names, working = PciIds(tree), []
    for address in sorted(details, key=bus_order):
        detail = details[address]
        function = Function(address, "", "", None, detail.pci_id, detail.driver, None, None, False)
        row = table.card(detail.pci_id)
        if row is None or row.kind in KINDS:
            entry = _entry(function, "gpu", detail, names, table)
            working.append({**entry, "virtual_functions": None})
    return Cards(working, [])


def settle_memory(table: int | None, reported: int | None) -> int | None:
    """Keep the table's figure, so that loading a driver changes nothing, unless it is far off."""
    if table and (not reported or abs(reported - table) <= table * _MEMORY_TOLERANCE):
        return table
    return reported


def _entry(
    function: Function, kind: str | None, detail: Detail, names: PciIds, table: Table
) -> dict[str, Any]:
    pci_id = function.pci_id or detail.pci_id
    card = table.card(pci_id) if pci_id else _CARD_NAMED.get(detail.model)
    known, card = card is not None, card or Card("", None, None)
    vendor = card.vendor or _vendor(function.vendor_id, names) or detail.vendor
    listed = (names.device(pci_id) if pci_id else None) or ""
    # pci.ids writes "chip [product]", or only the chip if it does not know the product.
    product = re.search(r"\[(.+)\]$", listed)
    model = product[1] if product else detail.model or card.model or listed or None
    return {
        "address": function.address,
        "kind": kind,
        "vendor": vendor,
        "pci_id": pci_id,
        "known": known,
        # The controller has only Motley's own table, so a site's row travels in the record.
        **({"family": card.family} if card.own_family else {}),
        **({"needs": dict(card.needs)} if card.needs else {}),
        "model": card.model if card.own_model else model,
        "memory_mib": settle_memory(card.memory_mib, detail.memory_mib),
        "reported_memory_mib": detail.memory_mib,
        "target": card.target
        or detail.target
        or (chip_target(listed) if vendor == "nvidia" else None),
        "numa_node": function.numa_node,
        "iommu_group": function.iommu_group,
        "driver": function.driver,
        "device": detail.device,
        "uuid": detail.uuid,
        "serial": detail.serial,
        "vbios": detail.vbios,
        "firmware": detail.firmware,
        "mig": detail.mig,
        "fabric": detail.fabric,
        "peers": detail.peers,
        "nvlink": bool(detail.peers) if vendor == "nvidia" and detail.peers is not None else None,
    }


def _vendor(vendor_id: str | None, names: PciIds) -> str | None:
    if vendor_id is None or vendor_id in VENDORS:
        return VENDORS.get(vendor_id or "")
    word = re.search("[a-z][a-z0-9]*", (names.vendor(vendor_id) or "").lower())
    return word[0] if word else None
