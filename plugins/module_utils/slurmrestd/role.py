"""The variables of the role slurmrestd."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import InputError
from ..host_role import Groups, HostRole
from ..part import Data
from ..slurm import conf
from ..values import parse_flag, parse_mapping, parse_names, parse_text

UNIT = Path("/etc/systemd/system/slurmrestd.service")
_WITH_SLURM_CONF = ("slurm_controller", "slurm_compute", "slurm_login")
_LISTEN = re.compile(r"(?:(https?)://)?(?:(\[[0-9a-f:.]+\]|[a-z0-9_.-]*):)?([0-9]{1,5})/?")
# systemd would read these as its own syntax.
_NOT_IN_A_UNIT = r"""[\x00-\x1f\x7f"'\\%$;]"""


def parse_listen(value: object) -> dict[str, Any]:
    """Read [https://]HOST:PORT. A port alone is on loopback, and :PORT on every address."""
    found = _LISTEN.fullmatch(parse_text(value, "slurmrestd_listen").lower())
    host = "" if not found else "127.0.0.1" if found[2] is None else found[2] or "0.0.0.0"
    try:
        loopback = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        loopback = host == "localhost"
        found = found if re.match(r"(?!-)[a-z0-9_.-]*[a-z]", host) else None
    if not found or not 1024 <= int(found[3]) <= 65535:
        raise InputError(
            f"slurmrestd_listen is {value!r}. Write one address and a port from 1024 up, such as "
            "127.0.0.1:6820 or '[::1]:6820'."
        )
    return {"host": host, "port": int(found[3]), "tls": found[1] == "https", "loopback": loopback}


def _plain(text: str, what: str) -> str:
    if re.search(_NOT_IN_A_UNIT, text):
        raise InputError(f"{what} has {text!r}. Leave out line breaks, quotes and \\ % $ ;")
    return text


def _options(given: object) -> list[str]:
    what = "slurmrestd_options"
    words = [word for text in parse_names(given, what) for word in _plain(text, what).split()]
    for word in words:
        if re.search(r"^-[ug]|^unix:|:[0-9]+$", word):
            raise InputError(
                f"{what} has {word!r}. slurmrestd runs as an account of its own, and listens where "
                "slurmrestd_listen says. Remove it."
            )
    return words


def _environment(given: object) -> dict[str, str]:
    what, found = "slurmrestd_environment", {}
    for name, value in parse_mapping(given, what).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
            raise InputError(f"{what} has the key {name!r}. Write a variable's name.")
        if name in ("SLURMRESTD_LISTEN", "SLURM_JWT"):
            raise InputError(f"{what} cannot set {name}, which the role decides. Remove it.")
        found[name] = _plain(",".join(parse_names(value, f"{what}.{name}")), f"{what}.{name}")
    return found


def is_ours() -> bool:
    return (storage.read(UNIT) or "").startswith(conf.MARK)


class Slurmrestd(HostRole):
    key = "slurmrestd"
    options = ("enabled", "listen", "options", "environment", "packages")
    borrows = ("slurm_config_dir",)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        if not parse_flag(options.get("enabled") or False, "slurmrestd_enabled"):
            return None
        members = [group for group in _WITH_SLURM_CONF if host in groups.get(group, ())]
        if not members and host in groups.get("slurm_database", ()):
            raise InputError(
                "slurmrestd needs slurm.conf, which a database host lacks. Add the host to the "
                "group slurm_login, or set slurmrestd_enabled only for other hosts."
            )
        return {
            "listen": parse_listen(options.get("listen", "127.0.0.1:6820")),
            "options": _options(options.get("options")),
            "environment": _environment(options.get("environment")),
            "packages": parse_names(options.get("packages"), "slurmrestd_packages"),
            "directory": _plain(options.get("slurm_config_dir", "/etc/slurm"), "slurm_config_dir"),
        }

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        return {"applies": wanted is not None or is_ours()}

    def check(self, survey: Data) -> None:
        wanted, version = survey[self.key]["wanted"], conf.version_of(survey["slurm"]["version"])
        if wanted and wanted["listen"]["tls"] and version and version < (25, 5):
            raise InputError(
                f"slurmrestd_listen asks for https, and Slurm {survey['slurm']['version']} has no "
                "TLS, which came in 25.05. Listen on loopback, behind a proxy that has."
            )

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        return [
            f"{host}: slurmrestd listens on {listen['host']}:{listen['port']} without TLS, so "
            "whoever sees the traffic can use its tokens. Listen on loopback, behind a TLS proxy."
            for host, survey in surveys.items()
            if (listen := (survey[self.key]["wanted"] or {}).get("listen"))
            and not (listen["loopback"] or listen["tls"])
        ]


ROLE = Slurmrestd()
