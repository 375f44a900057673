"""A stand-in for a node's firmware: small DHCP, TFTP and HTTP clients in a namespace of their own.

Its eth0 is on the lab's bridge. Its eth1 is wired to a second interface of one boot server.
"""

from __future__ import annotations

import ctypes
import http.client
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import call
from ..machines import MACHINES, Machine
from ..processes import Holder
from .lab import DisklessLab

PROBE = Machine("probe", 200, MACHINES["ctl"].model)
SIDE_MAC, SIDE_ADDRESS, SERVERS_SIDE = "02:78:00:00:00:02", "10.78.0.2", "10.78.0.1"
_COOKIE = bytes([99, 130, 83, 99])
_SILENCE_S = 2


class Probe:
    def __init__(self, lab: DisklessLab, server: str) -> None:
        self._lab, self._server = lab, server
        self._holder = Holder(lab.state / "vms" / PROBE.name)

    def start(self) -> None:
        (self._lab.state / "vms" / PROBE.name).mkdir(parents=True, exist_ok=True)
        try:
            self._holder.start(
                ["unshare", "--net", "sh", "-c", "echo $$; read _ && exec sleep inf"]
            )
            self._holder.record()
            self._holder.release()
        finally:
            self._holder.close_pipes()
        server = Holder(self._lab.state / "nodes" / self._server).running_pid()
        self._lab._network.attach(PROBE, self._holder.running_pid())
        self.ip(
            f"link add eth1 address {SIDE_MAC} type veth peer name eth1 netns {server}",
            f"address add {PROBE.address}/24 dev eth0",
            f"address add {PROBE.address6}/64 dev eth0 nodad",
            "link set eth0 addrgenmode none",
            "address add fe80::200/64 dev eth0 nodad",
            f"address add {SIDE_ADDRESS}/24 dev eth1",
            "link set eth0 up",
            "link set eth1 up",
        )
        self._lab.run(
            self._server, f"ip address add {SERVERS_SIDE}/24 dev eth1; ip link set eth1 up"
        )

    def stop(self) -> None:
        self.ip("link delete eth0", "link delete eth1")
        self._holder.stop()

    def ip(self, *commands: str) -> None:
        enter = ("nsenter", "--target", str(self._holder.running_pid()), "--net")
        call(*enter, "ip", "-batch", "-", stdin="\n".join(commands) + "\n")

    @contextmanager
    def _inside(self) -> Iterator[None]:
        libc = ctypes.CDLL(None, use_errno=True)
        with (
            open("/proc/thread-self/ns/net") as home,
            open(f"/proc/{self._holder.running_pid()}/ns/net") as there,
        ):
            if libc.setns(there.fileno(), 0):
                raise OSError(ctypes.get_errno(), "setns")
            try:
                yield
            finally:
                libc.setns(home.fileno(), 0)

    @contextmanager
    def _udp(self, family: int, port: int, device: str = "") -> Iterator[socket.socket]:
        with self._inside(), socket.socket(family, socket.SOCK_DGRAM) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
            link.bind(("", port))
            link.settimeout(_SILENCE_S)
            yield link

    def dhcp4(
        self, mac: str, arch: int, ipxe: bool = False, device: str = "eth0", relay: bool = False
    ) -> dict[str, object] | None:
        """Take a lease. As a relay, ask over eth0 on behalf of the subnet of eth1."""
        agent = socket.inet_aton(SIDE_ADDRESS if relay else "0.0.0.0")
        head = struct.pack("!4B4s2H12x4s", 1, 1, 6, relay, os.urandom(4), 0, 0x8000, agent)
        head += bytes.fromhex(mac.replace(":", "")).ljust(208, b"\0") + _COOKIE
        options = {
            93: struct.pack("!H", arch),
            55: bytes([1, 3, 6]),
            **({77: b"iPXE"} if ipxe else {}),
        }
        target = MACHINES[self._server].address if relay else "255.255.255.255"
        with self._udp(socket.AF_INET, 67 if relay else 68, "" if relay else device) as link:
            for kind in (1, 3):
                pairs = {53: bytes([kind]), **options}.items()
                body = b"".join(bytes([code, len(value)]) + value for code, value in pairs)
                link.sendto((head + body + b"\xff").ljust(300, b"\0"), (target, 67))
                try:
                    reply = link.recv(2048)
                except TimeoutError:
                    return None
                found, rest = {}, reply[240:]
                while rest[0] != 255:
                    found[rest[0]], rest = rest[2 : 2 + rest[1]], rest[2 + rest[1] :]
                options.update({50: reply[16:20], 54: found[54]})
        return {
            "acknowledged": found[53] == b"\5",
            "address": socket.inet_ntoa(reply[16:20]),
            "file": f"tftp://{socket.inet_ntoa(reply[20:24])}/"
            + reply[108:236].rstrip(b"\0").decode(),
            "router": found.get(3) and socket.inet_ntoa(found[3]),
            "dns": found.get(6),
        }

    def dhcp6(self, arch: int, ipxe: bool = False) -> dict[str, str] | None:
        """Take a lease under a new DUID-UUID and IAID, neither of which tells the MAC."""
        options = {
            1: b"\0\4" + os.urandom(16),
            3: os.urandom(4) + bytes(8),
            6: struct.pack("!2H", 59, 23),
            61: struct.pack("!H", arch),
            **({15: b"\0\4iPXE"} if ipxe else {}),
        }
        with self._udp(socket.AF_INET6, 546, "eth0") as link:
            for kind in (1, 3):
                body = b"".join(struct.pack("!2H", k, len(v)) + v for k, v in options.items())
                servers = ("ff02::1:2", 547, 0, socket.if_nametoindex("eth0"))
                link.sendto(bytes([kind]) + os.urandom(3) + body, servers)
                try:
                    rest, found = link.recv(2048)[4:], {}
                except TimeoutError:
                    return None
                while rest:
                    code, length = struct.unpack("!2H", rest[:4])
                    found[code], rest = rest[4 : 4 + length], rest[4 + length :]
                options.update({2: found[2], 3: found[3]})
        address = socket.inet_ntop(socket.AF_INET6, found[3][16:32])
        return {"address": address, "file": found.get(59, b"").decode()}

    def advertisement(self) -> dict[str, object]:
        """Solicit a router advertisement."""
        with self._inside(), socket.socket(socket.AF_INET6, socket.SOCK_RAW, 58) as link:
            link.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
            link.settimeout(10)
            link.sendto(bytes([133]) + bytes(7), ("ff02::2", 0, 0, socket.if_nametoindex("eth0")))
            while (reply := link.recv(2048))[0] != 134:
                pass
        return {"managed": bool(reply[5] & 0x80), "lifetime": int.from_bytes(reply[6:8], "big")}

    def tftp(self, address: str) -> bytes | None:
        host, name = address.removeprefix("tftp://").split("/")
        content, family = b"", socket.AF_INET6 if ":" in host else socket.AF_INET
        with self._udp(family, 0) as link, suppress(TimeoutError):
            link.sendto(b"\0\1" + name.encode() + b"\0octet\0", (host.strip("[]"), 69))
            while (reply := link.recvfrom(2048))[0][:2] == b"\0\3":
                content += reply[0][4:]
                link.sendto(b"\0\4" + reply[0][2:4], reply[1])
                if len(reply[0]) < 516:
                    return content
        return None

    def http(
        self, server: str, path: str, source: tuple[str, int], put: bytes | None = None
    ) -> tuple[int, bytes]:
        with self._inside():
            connection = http.client.HTTPConnection(server, 8069, 10, source)
            try:
                connection.request("GET" if put is None else "PUT", path, put)
                answer = connection.getresponse()
                return answer.status, answer.read()
            finally:
                connection.close()
