"""BMCs: sushy-tools for Redfish, and OpenIPMI's ipmi_sim. A hook is their power switch.

The hook is a command. It gets a system's name and then `status` (it prints on or off), `on uefi`,
`on bios`, `off` or `shutdown`. Orders run in the background and in turn, as a real BMC's do.
"""

from __future__ import annotations

import hashlib
import json
import shlex
import ssl
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import LabError, call
from .files import make_directory, write
from .processes import Holder

USER, PASSWORD = "operator", "Marked-pw:7x%q"
_UNPACKED = Path(__file__).resolve().parents[2] / "build/unpacked/usr"
_LIBRARIES = _UNPACKED / "lib" / sysconfig.get_config_var("MULTIARCH")
_START_S = 90

_CONTROL = """\
#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
  "get power") [ "$(./switch {name} status)" = on ] && echo power:1 || echo power:0 ;;
  "set power 1") ./switch {name} on uefi ;;
  "set power 0") ./switch {name} off ;;
  "set shutdown 1") ./switch {name} shutdown ;;
  "get boot") echo "boot:$(cat boot 2>/dev/null || echo none)" ;;
  "set boot "*) echo "$3" >boot ;;
  *) exit 1 ;;
esac
"""
_SWITCH = """\
#!/bin/sh
[ "$2" = status ] && exec {hook} "$@"
setsid --fork flock --close {directory} {hook} "$@" </dev/null >>{directory}/hook.log 2>&1
"""
_LAN = """\
name "{name}"
set_working_mc 0x20
  startlan 1
    addr {host} {port}
    priv_limit admin
    allowed_auths_admin md5
    guid 6d6f746c65796c61626d6f746c65796c
  endlan
  chassis_control "{directory}/control"
  user 2 true "{user}" "{password}" admin 10 md5
"""
# One thermometer, which reads 24 degrees and is critical at 45, and two events of its.
_MACHINE = """\
mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
sel_enable 0x20 100 0x0a
sensor_add 0x20 0 1 0x01 0x01
sensor_set_threshold 0x20 0 1 settable 111000 50 45 40 0 0 0
sensor_set_event_support 0x20 0 1 enable scanning per-state {none} {none} {none} {none}
sensor_set_value 0x20 0 1 24 0
main_sdr_add 0x20 {record}
sel_add 0x20 0x02 0 0 0 0 0x20 0 0x04 0x01 1 0x01 0x59 47 45
sel_add 0x20 0x02 0 0 0 0 0x20 0 0x04 0x01 1 0x81 0x59 30 45
mc_enable 0x20
"""


def unpacked(program: str) -> list[str]:
    path = _UNPACKED / "bin" / program
    if not path.exists():
        raise LabError(f"{path} is missing. Run 'tools/setup.sh tests/apt-packages.txt'.")
    return ["env", f"LD_LIBRARY_PATH={_LIBRARIES}", str(path)]


def start_redfish(
    directory: Path,
    host: str,
    port: int,
    hook: Sequence[str],
    systems: Sequence[str],
    enter: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the inventory's variables for it. Its certificate is cert.pem in the directory."""
    _prepare(directory, hook)
    call(
        *("openssl", "req", "-x509", "-nodes", "-days", "30", "-subj", "/CN=bmc"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-addext", f"subjectAltName=IP:{host}"),
        *("-keyout", directory / "key.pem", "-out", directory / "cert.pem"),
    )
    settings = {"host": host, "port": port, "systems": systems, "user": USER, "password": PASSWORD}
    write(directory / "settings.json", json.dumps(settings), 0o600)
    program = Path(__file__).with_name("bmc_redfish.py")
    _start(directory, [*enter, sys.executable, "-I", str(program), str(directory)], "tcp", port)
    certificate = ssl.PEM_cert_to_DER_cert((directory / "cert.pem").read_text())
    return {**_variables(host, port), "bmc_fingerprint": hashlib.sha256(certificate).hexdigest()}


def start_ipmi(
    directory: Path,
    host: str,
    port: int,
    hook: Sequence[str],
    system: str,
    enter: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the inventory's variables for it."""
    _prepare(directory, hook)
    write(directory / "control", _CONTROL.format(name=system), 0o755)
    given = {"host": host, "port": port, "user": USER, "password": PASSWORD}
    write(directory / "lan.conf", _LAN.format(name=system, directory=directory, **given), 0o600)
    record = " ".join(map(hex, _thermometer("Inlet Temp")))
    write(directory / "machine.emu", _MACHINE.format(record=record, none="0" * 15))
    files = ["-c", f"{directory}/lan.conf", "-f", f"{directory}/machine.emu", "-s", str(directory)]
    _start(directory, [*enter, *unpacked("ipmi_sim"), *files, "-n", "-p"], "udp", port)
    # ipmi_sim does not answer the question for its cipher suites, which costs each call seconds.
    return {**_variables(host, port), "bmc_protocol": "ipmi", "bmc_cipher_suite": 3}


def stop(directory: Path) -> None:
    Holder(directory).stop()


def _thermometer(name: str) -> bytes:
    """Return a full sensor record (IPMI 2.0, table 43-1) for sensor 1, a degree to a step."""
    body = bytearray(43)
    body[:9] = [0x20, 0, 1, 0x37, 1, 0x7F, 0x68, 0x01, 0x01]
    body[13:17] = [0x38, 0x38, 0, 1]  # The upper limits can be read, and the unit is Celsius.
    body[19], body[29], body[42] = 1, 0xFF, 0xC0 | len(name)
    return bytes([0, 0, 0x51, 0x01, len(body) + len(name)]) + body + name.encode()


def _variables(host: str, port: int) -> dict[str, Any]:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return {"bmc_address": address, "bmc_user": USER, "bmc_password": PASSWORD}


def _prepare(directory: Path, hook: Sequence[str]) -> None:
    stop(directory)
    make_directory(directory)
    switch = _SWITCH.format(hook=shlex.join(hook), directory=shlex.quote(str(directory)))
    write(directory / "switch", switch, 0o755)


def _start(directory: Path, command: Sequence[str], protocol: str, port: int) -> None:
    holder = Holder(directory)
    try:
        holder.start(["sh", "-c", 'echo $$; read _ && exec "$@" >&2', "sh", *command])
        holder.record()
        holder.release()
    finally:
        holder.close_pipes()
    deadline = time.monotonic() + _START_S
    while not _listens(holder.pid, protocol, port):
        if holder.pid is None or time.monotonic() > deadline:
            holder.stop()
            raise LabError(f"The BMC did not start:\n{(directory / 'log').read_text()[-2000:]}")
        time.sleep(0.05)


def _listens(pid: int | None, protocol: str, port: int) -> bool:
    try:
        tables = [Path(f"/proc/{pid}/net/{protocol}{end}").read_text() for end in ("", "6")]
    except OSError:
        return False
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    return any(row[1].endswith(f":{port:04X}") and row[2].endswith(":0000") for row in rows)
