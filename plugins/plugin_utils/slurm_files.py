"""Slurm's files and directories, as entries for the file sync."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.slurm import conf, hidden
from . import slurm_settings
from .slurm_config import Config

# This parses the whole file, and needs no daemon.
_PARSE = "env SLURM_CONF=%s scontrol show hostnames node"
# The daemons start without the plugin, and then every srun fails.
_HAS_PMIX = (
    "srun --mpi=list 2>&1 | grep -qw pmix "
    "|| { echo This Slurm has no PMIx plugin. Turn slurm_pmix off; exit 1; }"
)


def entries(
    config: Config, directory: str, found: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """`found` holds what the hosts in the run have of Slurm."""
    # A link of the site's is written through, but not one into a configless slurmd's cache.
    follow = not any(each["configless"] for each in found)
    validate = _PARSE
    if config.settings.get("mpidefault", "").startswith("pmix"):
        validate = f"env SLURM_CONF=%s sh -c 'scontrol show hostnames node && ({_HAS_PMIX})'"
    if config.adopted:
        return _adopted(config.files, directory, validate, follow)
    made = []
    for name in conf.FILES:
        ours = [each["files"][name]["ours"] for each in found if name in each["files"]]
        dest = posixpath.join(directory, name)
        if name in config.files:
            made.append(
                {
                    "dest": dest,
                    "content": config.files[name],
                    "mode": "0644",
                    "validate": validate if name == "slurm.conf" else None,
                    "redact": conf.SECRETS,
                    "backup": not all(ours),
                    "follow": follow,
                }
            )
        elif ours and all(ours):
            made.append({"dest": dest, "state": "absent"})
    return made


def variants(
    config: Config, directory: str, found: Sequence[Mapping[str, Any]], hosts: Sequence[str]
) -> dict[str, Any]:
    """Return the files and entries of the hosts that have their own: each set once, and whose."""
    sets = {id(files): files for host in hosts if (files := config.own.get(host)) is not None}
    numbers = {key: number for number, key in enumerate(sets)}
    return {
        "variants": [
            {
                "files": files,
                "entries": entries(config._replace(files=files), directory, found) if files else [],
            }
            for files in sets.values()
        ],
        "variant_of": {host: numbers[id(config.own[host])] for host in hosts if host in config.own},
    }


def _adopted(
    files: Mapping[str, str], directory: str, validate: str, follow: bool
) -> list[dict[str, Any]]:
    """These keep their owners and modes."""
    paths = {name: posixpath.join(directory, name) for name in files}
    # Slurm would wait a minute for an include that this same sync has yet to install.
    tests = [f"test -e {shlex.quote(paths[name])}" for name in files if name not in conf.FILES]
    if tests:
        script = f'{" && ".join(tests)} || exit 0; exec "$@"'
        validate = f"sh -c {shlex.quote(script)} sh {validate}"
    return [
        {
            "dest": paths[name],
            "content": text,
            "validate": validate if name == "slurm.conf" else None,
            "redact": hidden.REDACT,
            "backup": True,
            "follow": follow,
        }
        for name, text in files.items()
    ]


def directories(config: Config) -> dict[str, list[dict[str, Any]]]:
    """Return each daemon's directories as entries for the file sync. Existing ones are adopted."""
    owners = {
        "slurmctld": config.settings["slurmuser"],
        "slurmd": config.settings.get("slurmduser"),
    }
    return {
        daemon: [
            {"dest": path, "state": "directory", "owner": owner or "root", "force": False}
            for path in slurm_settings.directories(config.settings, daemon)
        ]
        for daemon, owner in owners.items()
    }
