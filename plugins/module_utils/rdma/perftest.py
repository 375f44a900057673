"""Run perftest's two ends. A test is {tool, tcp_port, device, number, gid}, and a client's has
`address` too."""

from __future__ import annotations

import math
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import storage
from ..command import Output, attempt, wait_until, which
from ..errors import MotleyError
from ..part import Data

LATENCY, BANDWIDTH = "ib_write_lat", "ib_write_bw"
FIRST_PORT = 18515
RUN_DIR = Path("/run/motley/perftest")
_CLIENT_S = 120
# The heading over the figure, and its column.
_FIGURES = {LATENCY: ("t_typical[usec]", 4), BANDWIDTH: ("BW average[Gb/sec]", 3)}


def command(test: Data) -> list[str]:
    words = [test["tool"], f"--ib-dev={test['device']}", f"--ib-port={test['number']}"]
    words += [f"--port={test['tcp_port']}", "--CPU-freq"]
    words += [] if test["gid"] is None else [f"--gid-index={test['gid']}"]
    return words + (["--duration=4", "--report_gbits"] if test["tool"] == BANDWIDTH else [])


def figure(tool: str, text: str) -> float | None:
    """Read the median latency in µs, or the mean bandwidth in Gb/s, from a client's table."""
    heading, column = _FIGURES[tool]
    for line in text.partition(heading)[2].splitlines():
        words = line.split()
        if len(words) > column and words[0].isdigit():
            with suppress(ValueError):
                value = float(words[column])
                return value if math.isfinite(value) and value >= 0 else None
    return None


def measure(test: Data) -> dict[str, Any]:
    if not which(test["tool"]):
        return {"error": f"{test['tool']} is not installed"}
    output = attempt([*command(test), test["address"]], timeout=_CLIENT_S)
    value = None if output.code else figure(test["tool"], output.out)
    if value is None:
        return {"error": (Output(output.code, "", output.err) if output.err else output).complaint}
    return {"value": value}


def _listening() -> set[int]:
    tables = "".join(storage.read(Path(f"/proc/net/{name}")) or "" for name in ("tcp", "tcp6"))
    return {int(port, 16) for port in re.findall(r":([0-9A-F]{4}) 0+:0000 0A ", tables)}


def serve(tests: Sequence[Data], lifetime_s: int) -> None:
    """Start a server for each test. One that no client visits ends by itself, in time."""
    stop()
    if taken := _listening() & {test["tcp_port"] for test in tests}:
        raise MotleyError(f"something else listens on TCP port {min(taken)}")
    RUN_DIR.mkdir(parents=True, exist_ok=True)
    for test in tests:
        tool = which(test["tool"])
        if not tool:
            raise MotleyError(f"{test['tool']} is not installed")
        log = RUN_DIR / f"{test['tcp_port']}.log"
        with log.open("w") as stream:
            server = subprocess.Popen(
                ["timeout", "--signal=KILL", str(lifetime_s), tool, *command(test)[1:]],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                cwd="/",
                start_new_session=True,
            )
        if not _comes_up(server, test["tcp_port"]):
            said = Output(1, log.read_text(errors="replace"), "").complaint
            raise MotleyError(f"{test['tool']} did not start on {test['device']}: {said}")


def _comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    wait_until(lambda: server.poll() is not None or port in _listening(), 60)
    return server.poll() is None and port in _listening()


def _servers() -> list[int]:
    """Find them by the log that they write, which no other process does, even after a kill."""
    found = []
    for link in Path("/proc").glob("[0-9]*/fd/1"):
        with suppress(OSError):
            if Path(os.readlink(link)).parent == RUN_DIR:
                found.append(int(link.parts[2]))
    return found


def stop() -> None:
    for pid in _servers():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    if not wait_until(lambda: not _servers(), 30):
        raise MotleyError(f"perftest's servers {_servers()} were killed, and have not ended.")
