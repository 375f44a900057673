"""The role `network`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import subnets, undo
from ..errors import InputError, MotleyError
from ..host_role import Groups, HostRole
from ..part import Data
from . import plan, proof, spec


def parse_manner(options: Data) -> dict[str, Any]:
    """Read how interfaces are changed, whichever role names them."""
    backend = spec.choose(options.get("backend"), "network_backend", ("auto", *spec.BACKENDS))
    return {
        "backend": None if backend == "auto" else backend,
        "undo_after": undo.parse_delay(options.get("undo_after"), "network_undo_after", "2m"),
    }


class Network(HostRole):
    key = "network"
    options = ("interfaces", "backend", "undo_after")

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        if options.get("interfaces") in (None, ""):
            return None
        interfaces = spec.parse_interfaces(options["interfaces"], "network_interfaces")
        return {"interfaces": interfaces, **parse_manner(options)}

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        if wanted is None:
            return {"applies": False, "proves": False}
        return {
            **plan.look(self.key, wanted["interfaces"], wanted["backend"]),
            "proves": any(map(proof.is_needed, wanted["interfaces"])),
        }

    def check(self, survey: Data) -> None:
        if survey[self.key].get("refusal"):
            raise MotleyError(survey[self.key]["refusal"])

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        owners: dict[str, str] = {}
        mtus: dict[subnets.Network, tuple[int, str]] = {}
        for host, survey in surveys.items():
            for each in (survey[self.key]["wanted"] or {}).get("interfaces", []):
                for text in each["addresses"]:
                    address, subnet = text.split("/")[0], subnets.network(text)
                    if subnet.is_link_local or subnet.num_addresses == 1:
                        continue
                    if owners.setdefault(address, host) != host:
                        raise InputError(
                            f"network_interfaces gives {address} to both {owners[address]} and "
                            f"{host}. Give each host its own."
                        )
                    if (
                        each["mtu"]
                        and mtus.setdefault(subnet, (each["mtu"], host))[0] != each["mtu"]
                    ):
                        mtu, other = mtus[subnet]
                        raise InputError(
                            f"On {subnet}, {other} is to have MTU {mtu} and {host} {each['mtu']}. "
                            "Give all the hosts of a subnet one mtu."
                        )
        return []


ROLE = Network()
