"""What a host lacks of PAM, PMIx and log rotation. A part of the role slurm."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files, storage
from ..command import attempt
from ..distribution import Distribution
from ..errors import InputError, MotleyError
from ..host_role import Groups, HostRole, Need
from ..packages import manager
from ..part import Data
from ..slurm import conf
from ..values import parse_flag, parse_names
from . import logs, pam

_PAM = Path("/etc/pam.d")
_ADMINS = ["hpc-admin", "sudo", "wheel"]
_ACCOUNT = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@$-]*")
# The files that show a need to be met, and its package for apt and for dnf. Debian 12's plugin
# opens the library by the name that only the -dev package has.
_NEEDS = {
    "pmix": (("/usr/lib/*/pmix2/lib/libpmix.so", "/usr/lib64/libpmix.so*"), "libpmix-dev", "pmix"),
    "adopt": (
        tuple(f"{lib}/security/pam_slurm_adopt.so" for lib in ("/lib/*", "/lib", "/lib64")),
        "libpam-slurm-adopt",
        "slurm-pam_slurm",
    ),
}


class SlurmHost(HostRole):
    key = "slurm_host"
    borrows = (
        *("slurm_pam_adopt", "slurm_pam_exempt_users", "slurm_pam_exempt_groups"),
        *("slurm_pmix", "slurm_logrotate", "slurm_config_dir", "ansible_user"),
    )

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        def flag(name: str, default: bool = False) -> bool:
            return parse_flag(options.get(name, default), name)

        parts = {
            p for p in ("controller", "compute", "login") if host in groups.get(f"slurm_{p}", ())
        }
        if not parts:
            return None
        daemons = {"slurmctld": "controller", "slurmd": "compute"}
        return {
            # A host that is more than a compute node is one that people log in to without a job.
            "adopt": flag("slurm_pam_adopt") and parts == {"compute"},
            "users": _accounts(options, "slurm_pam_exempt_users", []),
            "groups": _accounts(options, "slurm_pam_exempt_groups", _ADMINS),
            "login": options.get("ansible_user"),
            "pmix": flag("slurm_pmix"),
            "logs": [d for d, p in daemons.items() if p in parts and flag("slurm_logrotate", True)],
            "directory": str(options.get("slurm_config_dir", "/etc/slurm")),
        }

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        if wanted is None:
            return {"applies": False, "packages": []}
        missing = _packages(wanted)
        try:
            due = bool(missing or files.sync(entries(wanted), True)["changed"])
        except (MotleyError, OSError):
            due = True
        ignores_pam = wanted["adopt"] and "usepam no" in attempt(["sshd", "-T"]).out.lower()
        return {"applies": due or ignores_pam, "packages": missing, "ignores_pam": ignores_pam}

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        rpm = system.name == "rhel"
        found = [Need([names[rpm]], True, by) for k, (by, *names) in _NEEDS.items() if wanted[k]]
        return found + [Need(["logrotate"], False)] * bool(wanted["logs"])

    def check(self, survey: Data) -> None:
        if survey[self.key]["ignores_pam"]:
            raise InputError(
                "slurm_pam_adopt is on, and sshd has UsePAM no, so it would keep nobody out. "
                "Set UsePAM yes in sshd's configuration."
            )


def _accounts(options: Data, what: str, default: list[str]) -> list[str]:
    names = parse_names(options.get(what, default), what)
    for name in names:
        if not _ACCOUNT.fullmatch(name):
            raise InputError(f"{what} has {name!r}. Write one name, with no space, in each entry.")
    return names


def _packages(wanted: Data) -> list[str]:
    missing = [
        names[manager.is_dnf()]
        for need, (shown_by, *names) in _NEEDS.items()
        if wanted[need] and not any(map(glob.glob, shown_by))
    ]
    return missing + (logs.packages() if wanted["logs"] else [])


def entries(wanted: Data, slurm_conf: str | None = None) -> list[files.Entry]:
    """Return the files. `slurm_conf` is the text that check mode did not write."""
    path = Path(wanted["directory"], "slurm.conf")
    settings = conf.settings(conf.parse(slurm_conf) if slurm_conf else conf.read(path))
    paths = {daemon: settings.get(f"{daemon}logfile", "") for daemon in wanted["logs"]}
    return [logs.entry("motley-slurm", paths)] + [
        files.Entry(str(path), "absent")
        if text is None
        else files.Entry(str(path), content=text.encode("utf-8", "surrogateescape"))
        for path, text in _pam_files(wanted).items()
    ]


def _pam_files(wanted: Data) -> Mapping[Path, str | None]:
    text = storage.read(_PAM / "sshd")
    new: dict[str, str] = {}
    if wanted["adopt"]:
        if text is None:
            raise MotleyError(f"slurm_pam_adopt is on, and there is no {_PAM}/sshd. Install sshd.")
        # Whoever Ansible logs in as must get in again, whatever the inventory says.
        login = os.environ.get("SUDO_USER") or wanted["login"]
        users = sorted({*wanted["users"], login} - {None})
        new = pam.adopt(text, lambda name: storage.read(_PAM / name), users, wanted["groups"])
    elif text and pam.restore(text).splitlines() != text.splitlines():
        new = {"sshd": pam.restore(text)}
    stale = [path for path in _PAM.glob(f"{pam.COPY}*") if path.name not in new]
    return {**{_PAM / name: each for name, each in new.items()}, **dict.fromkeys(stale)}


ROLE = SlurmHost()
