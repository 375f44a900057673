"""What every image has, and what the technician's has besides."""

from __future__ import annotations

from ..distribution import Distribution
from ..host_role import Need
from ..netboot import protocol
from ..node_agent import install as agent

# Raise it when a change to the build makes the images that exist unfit.
REVISION = 1

# For apt, and for dnf.
_SYSTEM = (
    "systemd systemd-sysv udev kmod dbus openssh-server iproute2 procps sudo openssl",
    "systemd systemd-udev kmod dbus openssh-server iproute procps-ng sudo openssl util-linux "
    "hostname shadow-utils findutils tar gzip",
)
_EXTRAS = ("pci.ids tzdata", "hwdata tzdata")
# Debian has split and renamed these between releases. What no kept module asks for is dropped.
_FIRMWARE = {
    "debian": "firmware-bnx2 firmware-bnx2x firmware-qlogic firmware-realtek "
    "firmware-misc-nonfree firmware-intel-misc",
    "ubuntu": "linux-firmware",
    "rhel": "linux-firmware",
}
_TOOLS = (
    "dmidecode ethtool iperf3 ipmitool less lsof memtester nano numactl nvme-cli pciutils "
    "smartmontools strace stress-ng tcpdump infiniband-diags"
)
_TOOLS_BY_FAMILY = ("iputils-ping lm-sensors", "iputils lm_sensors")
SLURM = (["slurmd", "slurm-client"], ["slurm-slurmd", "slurm"])
# `site` starts the first two once it has configured them. The rest have no use in RAM.
IDLE_UNITS = (
    *("munge", "slurmd", "apt-daily", "apt-daily-upgrade", "dpkg-db-backup", "dnf-makecache"),
    *("e2scrub_all", "e2scrub_reap", "fstrim", "man-db", "iperf3", "ipmievd", "smartmontools"),
    *("smartd", "kdump"),
)


def needs(kind: str, system: Distribution) -> list[Need]:
    rpm = system.name == "rhel"
    required = [*_SYSTEM[rpm].split(), *agent.PACKAGES["dnf" if rpm else "apt"]]
    optional = _EXTRAS[rpm].split()
    if kind == protocol.TECHNICIAN:
        optional += tools(system)
    return [Need([name], name in required) for name in dict.fromkeys([*required, *optional])]


def tools(system: Distribution) -> list[str]:
    return [*_TOOLS.split(), *_TOOLS_BY_FAMILY[system.name == "rhel"].split()]


def firmware(system: Distribution) -> list[str]:
    return _FIRMWARE[system.name].split()


def arguments(system: Distribution) -> list[str]:
    """A node that panics boots again, and may be given another image. No file has a label."""
    return ["panic=30", *["selinux=0"] * (system.name == "rhel")]


def python(system: Distribution) -> tuple[str, str]:
    """Return the package and the program. RHEL 8's python3 is too old for Motley."""
    return ("python39", "python3.9") if system[:2] == ("rhel", "8") else ("python3", "python3")
