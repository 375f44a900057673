"""What the plan needs to know of a boot server. Nothing here changes it."""

from __future__ import annotations

import ipaddress
import json
import os
import pwd
import re
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import storage
from ..command import attempt, run
from ..errors import MotleyError
from ..part import Data
from . import images, nodes
from .places import Places


def interfaces() -> dict[str, list[str]]:
    """Return each interface's lasting addresses, with their prefix lengths."""
    return {
        link["ifname"]: [
            f"{each['local']}/{each['prefixlen']}"
            for each in link.get("addr_info", [])
            if each.get("scope") == "global" and not each.get("temporary")
        ]
        for link in json.loads(run(["ip", "-json", "address", "show"]))
        if "ifname" in link
    }


def authorized_keys(user: str, patterns: Sequence[str]) -> list[str]:
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        return []
    tokens = {"%h": account.pw_dir, "%u": user, "%U": str(account.pw_uid), "%%": "%"}
    lines = []
    for pattern in patterns:
        path = Path(account.pw_dir, re.sub("%.", lambda m: tokens.get(m[0], m[0]), pattern))
        try:
            lines += [line.strip() for line in (storage.read(path) or "").splitlines()]
        except OSError:  # Root may be nobody on a shared home.
            continue
    return [line for line in dict.fromkeys(lines) if line and not line.startswith("#")]


def _resolve(name: str) -> list[str]:
    try:
        found = {str(row[4][0]) for row in socket.getaddrinfo(name, None)}
    except (OSError, UnicodeError):
        return []
    usable = (ipaddress.ip_address(each) for each in found if "%" not in each)
    return sorted(str(each) for each in usable if not (each.is_loopback or each.is_link_local))


def look(asked: Data, places: Places) -> dict[str, Any]:
    connecting = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    found = re.search(r"^authorizedkeysfile (.+)", attempt(["sshd", "-T"]).out, re.M)
    patterns = found[1].split() if found else [".ssh/authorized_keys"]
    problems = []
    try:
        images.require_ram(places.under(asked["ram_dir"]))
    except MotleyError as error:
        problems.append(str(error))
    problems += [
        f"boot_server_loaders.{name} is {path}, which is no file here. Put the loader there."
        for name, path in asked["loaders"].items()
        if not places.under(path).is_file()
    ]
    return {
        "interfaces": interfaces(),
        "arch": os.uname().machine,
        "user": connecting,
        "keys": {user: authorized_keys(user, patterns) for user in {*asked["users"], connecting}},
        "resolved": {name: _resolve(name) for name in asked["names"]},
        "servers": places.load("plan").get("servers", {}),
        "kept": nodes.stamps(places),
        "problems": problems,
    }
