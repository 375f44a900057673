"""Slurm's files and directories, as entries for the file sync."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.slurm import conf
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
