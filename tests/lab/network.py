"""The bridge that joins the nodes, in a network namespace of the lab's own."""

from __future__ import annotations

from pathlib import Path

from .errors import call
from .files import make_directory
from .machines import SUBNET, Machine
from .processes import Holder


class Network:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.holder = Holder(directory)

    def start(self) -> None:
        make_directory(self.directory)
        try:
            self.holder.start(["unshare", "--net", "sh", "-c", "echo $$; read _ && exec sleep inf"])
            self.holder.record()
            self.holder.release()
        finally:
            self.holder.close_pipes()
        self._ip(
            "link add name br0 address 02:77:00:00:00:01 type bridge",
            f"address add {SUBNET}.1/24 dev br0",
            "link set dev br0 up",
            "link set dev lo up",
        )

    def attach(self, machine: Machine, pid: int) -> None:
        """Give the network namespace of process `pid` an eth0 on the bridge."""
        self._ip(
            f"link add name to-{machine.name} type veth"
            f" peer name eth0 address {machine.mac} netns {pid}",
            f"link set dev to-{machine.name} master br0 up",
        )

    def detach(self, machine: Machine) -> None:
        self._ip(f"link delete dev to-{machine.name}")

    def set_link(self, machine: Machine, *, up: bool) -> None:
        self._ip(
            f"link set dev to-{machine.name} {'master br0' if up else 'nomaster'}",
            f"neighbour flush to {machine.address} dev br0",
        )

    @property
    def enter(self) -> tuple[str, ...]:
        """The words before a command that is to run in this namespace."""
        return ("nsenter", "--target", str(self.holder.running_pid()), "--net")

    def _ip(self, *commands: str) -> None:
        call(*self.enter, "ip", "-batch", "-", stdin="\n".join(commands) + "\n")
