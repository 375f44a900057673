"""Run sacctmgr where no slurm.conf names the slurmdbd, or none does yet."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..command import attempt
from . import conf


@contextmanager
def environment(settings: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the environment that points sacctmgr at a temporary slurm.conf with these keys."""
    needed = {
        "clustername": "cluster",
        "slurmctldhost": "localhost",
        "accountingstoragetype": "accounting_storage/slurmdbd",
    }
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        file.write(conf.render({**needed, **settings}))
        file.flush()
        yield {"SLURM_CONF": file.name}


def answers(env: Mapping[str, str]) -> bool:
    """Say whether a query gets through slurmdbd to the database."""
    output = attempt(["sacctmgr", "-nP", "list", "tres", "format=type"], env=env, timeout=60)
    return "cpu" in output.out.split()
