"""dnsmasq's configuration: one instance for each version of IP that the nodes have."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..part import Data
from ..subnets import network, version
from .places import USER, Places, endpoint, url

# By loader: its name over TFTP, and the client architectures that get it.
LOADERS = {
    "bios": ("bios.kpxe", (0,)),
    "x86_64": ("x86_64.efi", (7, 9)),
    "aarch64": ("aarch64.efi", (11,)),
}
_LEASE = "1h"
_ADVERTISE_SECONDS = 60


def families(plan: Data) -> list[int]:
    return sorted({version(subnet["subnet"]) for subnet in plan["subnets"]})


def script_name(number: int) -> str:
    return f"subnet{number}.ipxe"


def configuration(plan: Data, family: int, loaders: Collection[str], places: Places) -> str:
    lines = [
        "port=0",
        "no-hosts",
        "no-resolv",
        f"user={USER}",
        f"group={USER}",
        f"pid-file={places.pid_file(f'dhcp{family}')}",
        "log-facility=-",
        f"interface={plan['interface']}",
        "except-interface=lo",
        "bind-dynamic",
        "leasefile-ro",
        "dhcp-ignore=tag:!known",
        "dhcp-userclass=set:ipxe,iPXE",
    ]
    if family == families(plan)[0]:  # It listens on the addresses of both.
        lines += ["enable-tftp", f"tftp-root={places.tftp}", "tftp-max=500"]
    lines += (_four if family == 4 else _six)(plan, [name for name in LOADERS if name in loaders])
    for node in plan["nodes"].values():
        for address in node["addresses"]:
            if version(address) == family:
                lines.append(f"dhcp-host={','.join(node['macs'])},{endpoint(address, None)}")
    return "".join(f"{line}\n" for line in lines)


def _subnets(plan: Data, family: int) -> Iterator[tuple[str, str, Data]]:
    for number, subnet in enumerate(plan["subnets"]):
        if version(subnet["subnet"]) == family:
            yield f"subnet{number}", script_name(number), subnet


def _four(plan: Data, loaders: list[str]) -> Iterator[str]:
    # Room for a node's firmware and its iPXE, and for each port of a bond.
    yield f"dhcp-lease-max={1000 + 4 * len(plan['nodes'])}"
    yield "dhcp-no-override"
    for name in loaders:
        for architecture in LOADERS[name][1]:
            yield f"dhcp-match=set:{name},option:client-arch,{architecture}"
    for tag, script, subnet in _subnets(plan, 4):
        found, server = network(subnet["subnet"]), subnet["server"]
        yield f"dhcp-range=set:{tag},{found.network_address},static,{found.netmask},{_LEASE}"
        # Without an address, this keeps dnsmasq from naming itself.
        yield ",".join(filter(None, [f"dhcp-option=tag:{tag},option:router", subnet["gateway"]]))
        yield f"dhcp-boot=tag:{tag},tag:ipxe,{script},,{server}"
        for name in loaders:
            yield f"dhcp-boot=tag:{tag},tag:!ipxe,tag:{name},{LOADERS[name][0]},,{server}"


def _six(plan: Data, loaders: list[str]) -> Iterator[str]:
    # The firmware and iPXE ask under different IAIDs, and a lease to one would deny the other the
    # node's only address. With no room for leases dnsmasq still answers, and remembers nothing.
    yield "dhcp-lease-max=0"
    if plan["advertise"] != "none":
        lifetime = 30 * _ADVERTISE_SECONDS if plan["advertise"] == "router" else 0
        yield "enable-ra"
        yield "quiet-ra"
        yield f"ra-param={plan['interface']},{_ADVERTISE_SECONDS},{lifetime}"
    for name in loaders:
        for architecture in LOADERS[name][1]:
            yield f"dhcp-match=set:{name},option6:61,00:{architecture:02x}"
    for tag, script, subnet in _subnets(plan, 6):
        found, option = network(subnet["subnet"]), "option6:bootfile-url"
        tftp = url(subnet["server"], scheme="tftp")
        yield f"dhcp-range=set:{tag},{found.network_address},static,{found.prefixlen},{_LEASE}"
        yield f"dhcp-option=tag:{tag},tag:ipxe,{option},{tftp}/{script}"
        for name in loaders:
            yield f"dhcp-option=tag:{tag},tag:!ipxe,tag:{name},{option},{tftp}/{LOADERS[name][0]}"
