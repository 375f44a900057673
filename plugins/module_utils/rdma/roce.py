"""Soft-RoCE devices, and the version of RoCE that the connection manager uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MotleyError
from ..part import Data

V2 = "RoCE v2"
UNIT = "motley-soft-roce.service"
CONFIGFS = Path("/sys/kernel/config/rdma_cm")


def add_command(interface: str) -> list[str]:
    return ["rdma", "link", "add", f"rxe_{interface}", "type", "rxe", "netdev", interface]


def unit(interfaces: Sequence[str]) -> str:
    # With "-", since one missing interface must not keep the device from the others.
    starts = "".join(f"ExecStart=-{' '.join(add_command(name))}\n" for name in interfaces)
    return (
        "[Unit]\nDescription=Soft-RoCE devices\n"
        "Wants=network-online.target remote-fs-pre.target\n"
        "After=network-online.target systemd-modules-load.service\n"
        "Before=remote-fs-pre.target slurmd.service\n\n"
        f"[Service]\nType=oneshot\nRemainAfterExit=yes\n{starts}\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )


@contextmanager
def _mode_file(port: Data) -> Iterator[Path]:
    """The setting shows only while its device has a directory, and outlasts that."""
    directory = CONFIGFS / port["device"]
    there = directory.exists()
    directory.mkdir(exist_ok=True)
    try:
        yield directory / f"ports/{port['number']}/default_roce_mode"
    finally:
        if not there:
            with suppress(OSError):
                directory.rmdir()


def not_v2(ports: Sequence[Data]) -> list[Data]:
    """Return the ports that have a RoCE v2 address, yet connect with v1."""
    found = []
    for port in ports:
        if port["gid"] is not None:
            # Without configfs, nobody can have changed the kernel's default, which is v2.
            with suppress(OSError), _mode_file(port) as path:
                if path.read_text().strip() != V2:
                    found.append(port)
    return found


def set_v2(port: Data) -> None:
    try:
        with _mode_file(port) as path:
            path.write_text(V2)
    except OSError as error:
        raise MotleyError(
            f"{port['name']} refuses {V2} ({error.strerror}). Name it in rdma_ignored_ports."
        ) from None
