"""Install slurmrestd, and have it run the configuration that is on disk."""

from __future__ import annotations

import hashlib
import pwd
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import run, wait_until, which
from ..errors import MotleyError
from ..keys import jwt
from ..packages import apt, manager, repositories
from ..packages.converge import Wanted, converge
from ..packages.site import Site
from ..part import Data
from ..slurm import conf, daemon
from . import proof
from .role import UNIT, is_ours

NAME = "slurmrestd"
# Until 23.11, slurmctld's paths were in a plugin named after the API's version.
_OLD_PLUGINS = {(20, 11): "v0.0.36", (21, 8): "v0.0.37", (22, 5): "v0.0.38", (23, 2): "v0.0.39"}


def plugins(keys: Mapping[str, str], version: str | None) -> str | None:
    """Name the OpenAPI plugins where there is no slurmdbd, since it would die loading them all."""
    if "slurmdbd" in keys.get("accountingstoragetype", ""):
        return None
    return f"openapi/{_OLD_PLUGINS.get(conf.version_of(version) or (0, 0), 'slurmctld')}"


def unit(wanted: Data, program: str, only: str | None = None) -> str:
    """A whole unit, since the packages' differ, and some add a listener on every address."""
    listen = wanted["listen"]
    address = f"{'https://' * listen['tls']}{listen['host']}:{listen['port']}"
    environment = {
        "SLURM_JWT": "daemon",
        "SLURM_CONF": f"{wanted['directory']}/slurm.conf",
        **({"SLURMRESTD_OPENAPI_PLUGINS": only} if only else {}),
        **wanted["environment"],
    }
    lines = [
        f"{conf.MARK}. Edits here are overwritten.",
        "[Unit]",
        "Description=Slurm REST daemon",
        "Wants=network-online.target",
        "After=network-online.target remote-fs.target slurmctld.service slurmd.service",
        "\n[Service]",
        f"User={NAME}",
        f"Group={NAME}",
        *(f'Environment="{name}={value}"' for name, value in sorted(environment.items())),
        " ".join([f"ExecStart={program} -a rest_auth/jwt", *wanted["options"], address]),
        "Restart=on-failure",
        "RestartSec=10",
        "\n[Install]",
        "WantedBy=multi-user.target",
    ]
    return "\n".join(lines) + "\n"


def _packages(wanted: Data) -> list[str]:
    if wanted["packages"]:
        return list(wanted["packages"])
    if which(NAME):
        return jwt.packages()
    if manager.is_dnf():
        return ["slurm-slurmrestd"]
    return ["slurm-smd-slurmrestd" if "slurm-smd" in manager.installed() else NAME, *jwt.packages()]


def _account(check_mode: bool) -> dict[str, Any]:
    try:
        pwd.getpwnam(NAME)
    except KeyError:
        if not check_mode:
            nowhere = ("--home-dir=/nonexistent", "--no-create-home", "--shell=/usr/sbin/nologin")
            run(["useradd", "--system", "--user-group", *nowhere, NAME])
        return {"changed": True, "diff": [{"before": "", "after": f"the account {NAME}\n"}]}
    return {}


def apply(wanted: Data, pending: str | None, site: Site, check_mode: bool) -> dict[str, Any]:
    """`pending` is the slurm.conf that check mode did not write."""
    results = [_account(check_mode)]
    if packages := _packages(wanted):
        with repositories.reaching(site), apt.unstarted(NAME):
            results.append(converge(Wanted(packages), check_mode))
    directory, release = Path(wanted["directory"]), daemon.version("scontrol")
    settings = pending or storage.read(directory / "slurm.conf") or ""
    keys = conf.settings(conf.parse(pending) if pending else conf.read(directory / "slurm.conf"))
    text = unit(wanted, which(NAME) or f"/usr/sbin/{NAME}", plugins(keys, release))
    entry = files.Entry(str(UNIT), content=text.encode(), backup=not is_ours(), follow=False)
    results.append(files.sync([entry], check_mode))
    if results[-1]["changed"] and not check_mode:
        run(["systemctl", "daemon-reload"])
    results.append({"changed": services.enable(NAME, check_mode)})
    loaded = {"digest": hashlib.sha256(ascii([text, settings, release]).encode()).hexdigest()}
    action = None
    if not services.is_active(NAME):
        action = "started"
    elif storage.load_state(NAME) != loaded:
        action = "restarted"
    if action and not check_mode:
        _restart(wanted["listen"])
        storage.save_state(NAME, loaded)
    version = None if action and check_mode else proof.prove(wanted["listen"])
    return {**repositories.merged(*results, {"changed": action}), "action": action, "api": version}


def _restart(listen: Data) -> None:
    services.control("restart", NAME)
    began = time.monotonic()

    def works() -> bool:
        if time.monotonic() - began > 2 and not services.is_active(NAME):
            raise MotleyError("slurmrestd exited. See 'journalctl -u slurmrestd' for why.")
        return proof.answers(listen)

    if not wait_until(works, 60):
        raise MotleyError(
            f"slurmrestd does not answer on {listen['host']}:{listen['port']}. "
            "See 'journalctl -u slurmrestd' for why."
        )


def remove(check_mode: bool) -> dict[str, Any]:
    """Stop Motley's slurmrestd. The unit goes last, since it says that there is one."""
    if not is_ours():
        return {}
    if not check_mode:
        services.control("stop", NAME)
        run(["systemctl", "disable", NAME])
    result = files.sync([files.Entry(str(UNIT), "absent")], check_mode)
    if not check_mode:
        run(["systemctl", "daemon-reload"])
    return {**repositories.merged(result), "action": "stopped"}
