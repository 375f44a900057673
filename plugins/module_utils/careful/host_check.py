"""The part of a wave's check that runs on the host itself."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from pathlib import Path

from .. import services
from ..command import attempt
from ..errors import MotleyError
from ..slurm import conf


def check(daemons: Sequence[str], asks: bool) -> None:
    """With `asks`, Slurm's commands must work here."""
    for name in daemons:
        if not services.is_active(name):
            raise MotleyError(f"{name} is not running.")
    if asks and (answer := attempt(["scontrol", "show", "partition"], timeout=60)).code:
        raise MotleyError(f"Slurm's controller does not answer it: {answer.complaint}")


def run_epilogs(directory: Path, node: str, job: str, timeout: int) -> None:
    """End a task that had no allocation as slurmd would end a job: it runs only the prolog."""
    lines = conf.read(directory / "slurm.conf")
    environment = {
        "SLURMD_NODENAME": node,
        "SLURM_CLUSTER_NAME": conf.settings(lines).get("clustername", ""),
        "SLURM_CONF": str(directory / "slurm.conf"),
        "SLURM_SCRIPT_CONTEXT": "epilog_slurmd",
        "SLURM_JOB_USER": "root",
        **dict.fromkeys(("SLURM_JOB_ID", "SLURM_JOBID"), job),
        **dict.fromkeys(("SLURM_JOB_NODELIST", "SLURM_NODELIST"), node),
        **dict.fromkeys(("SLURM_JOB_UID", "SLURM_JOB_GID", "SLURM_UID"), "0"),
    }
    bare = ["env", "-i", *(f"{key}={value}" for key, value in environment.items())]
    for pattern in (line["epilog"] for line in lines if line.get("epilog")):
        for path in sorted(glob.glob(pattern), reverse=True) or [pattern]:
            if (ended := attempt([*bare, path], timeout=timeout)).code:
                raise MotleyError(f"The epilog {path} failed: {ended.complaint}")
