"""Run sacctmgr where no slurm.conf names the slurmdbd, or none does yet."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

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
