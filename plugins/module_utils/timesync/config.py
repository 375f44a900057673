"""The files of chrony and linuxptp."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..packages import manager
from ..part import Data
from . import nics

MARK = "# Written by Motley's role timesync. Edits are overwritten."
PTP = "PTP"  # The name by which chronyd knows it.
PTP_CONF = "/etc/motley-ptp4l.conf"
PTP4L, PHC2SYS = "motley-ptp4l", "motley-phc2sys"
UNITS = "/etc/systemd/system"
_NO_CLOCK = "/etc/default/motley-chrony"
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")


class Family(NamedTuple):
    unit: str
    conf: str
    drift: str
    options: str  # The variable that holds chronyd's arguments.


DEBIAN = Family("chrony", "/etc/chrony/chrony.conf", "/var/lib/chrony/chrony.drift", "DAEMON_OPTS")
RHEL = Family("chronyd", "/etc/chrony.conf", "/var/lib/chrony/drift", "OPTIONS")


def family() -> Family:
    return RHEL if manager.is_dnf() else DEBIAN


def _text(*lines: str) -> str:
    return "\n".join([MARK, *lines, ""])


def _allowed() -> list[str]:
    private = [ipaddress.ip_network(text) for text in _PRIVATE]
    own = {str(net) for net in nics.subnets() if not any(net.overlaps(p) for p in private)}
    return [*_PRIVATE, *sorted(own)]


def chrony(wanted: Data, controllers: Sequence[str], ptp: bool, drift: str, step: bool) -> str:
    lines = [f"server {source} iburst" for source in wanted["servers"]]
    lines += [f"pool {source} iburst" for source in wanted["pools"]]
    for rank, address in enumerate(controllers):
        # Two sources that disagree leave no majority, and so no time at all.
        first = " prefer trust" if rank == 0 and not ptp else ""
        lines.append(f"server {address} iburst xleave minpoll 4 maxpoll 6{first}")
    if ptp:
        lines.append(f"refclock SHM 0 refid {PTP} poll 2 precision 1e-9 delay 1e-4 prefer trust")
    # ptp4l sets the NIC's filter and steers its clock, which chronyd must then leave alone.
    elif wanted["hardware_timestamps"] and any(map(nics.has_clock, nics.names())):
        lines.append("hwtimestamp *")
    if wanted["serve"]:
        lines += [f"allow {subnet}" for subnet in wanted["allow"] or _allowed()]
        lines.append(f"local stratum {10 if controllers else 8}")
    lines += [f"driftfile {drift}", "rtcsync", *["makestep 1 3"] * step]
    return _text(*lines, *wanted["extra_lines"])


def without_clock(here: Family, needed: bool) -> dict[str, str | None]:
    """In a container chronyd can only measure and serve, and its unit would not start it."""
    unit = _text(
        *("[Unit]", "ConditionCapability=", "ConditionVirtualization="),
        *("[Service]", f"EnvironmentFile={_NO_CLOCK}"),
    )
    return {
        f"{UNITS}/{here.unit}.service.d/motley.conf": unit if needed else None,
        _NO_CLOCK: _text(f"{here.options}=-x") if needed else None,
    }


def _unit(description: str, after: str, command: str) -> str:
    return _text(
        *("[Unit]", f"Description={description}", "Wants=network-online.target", f"After={after}"),
        *("[Service]", f"ExecStart=/usr/sbin/{command}", "Restart=always", "RestartSec=5"),
        *("[Install]", "WantedBy=multi-user.target"),
    )


def linuxptp(
    interface: str | None, hardware: bool, settings: Mapping[str, object]
) -> dict[str, str | None]:
    """Samples reach chronyd through shared memory, and only while there is a grandmaster.

    Reading the NIC's clock directly would pass one that runs free for a synchronised one.
    """
    keys = {"time_stamping": "hardware" if hardware else "software", "logging_level": 5}
    if not hardware:
        keys["clock_servo"] = "ntpshm"
    lines = [
        f"{key} {int(value) if isinstance(value, bool) else value}"
        for key, value in {**keys, **settings}.items()
        if value is not None
    ]
    ptp4l = _unit("PTP client", "network-online.target", f"ptp4l -f {PTP_CONF} -s -i {interface}")
    feed = f"phc2sys -f {PTP_CONF} -a -r -E ntpshm -M 0"
    phc2sys = _unit("The NIC's clock for chrony", f"{PTP4L}.service", feed)
    return {
        PTP_CONF: _text("[global]", *lines) if interface else None,
        f"{UNITS}/{PTP4L}.service": ptp4l if interface else None,
        f"{UNITS}/{PHC2SYS}.service": phc2sys if interface and hardware else None,
    }
