"""After a repair, let a new card take the place of one that was handed over."""

from __future__ import annotations

from typing import Any

from .. import storage
from . import bus, plan


def accept(check_mode: bool) -> dict[str, Any]:
    """Note each card of the same vendor in the same slot. Anything else there is still refused."""
    noted, found, warnings = plan.held(), {}, []
    for address, was in noted.items():
        device = bus.device(address)
        if device and device.identity == was:
            continue
        if device and device.place == was["place"] and _vendor(device.ids) == _vendor(was["ids"]):
            found[address] = device.identity
            continue
        folders = sorted(bus.ROOT.glob("sys/bus/pci/devices/*"))
        devices = filter(None, (bus.device(folder.name) for folder in folders))
        alike = [each.address for each in devices if each.ids == was["ids"]]
        warnings.append(
            f"vfio_devices: the {bus.short_id(was['ids'])} that was at {address} is not there. "
            f"Such devices are now at: {', '.join(alike) or 'no address'}."
        )
    if found and not check_mode:
        state = storage.load_state("vfio")
        storage.save_state("vfio", {**state, "devices": {**noted, **found}})
    return {"changed": bool(found), "replaced": sorted(found), "warnings": warnings}


def _vendor(ids: str) -> str:
    return ids.split()[0]
