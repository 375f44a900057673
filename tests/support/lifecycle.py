"""A lab that Motley has configured, and jobs that must outlive what a test does to it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tests.lab import Lab

from .labs import job_runs, running_lab, start_job
from .playbooks import release, run_playbook


@contextmanager
def configured_lab(
    name: str,
    nodes: Sequence[str],
    variables: Mapping[str, Any] | None = None,
    packages: Sequence[str] = (),
) -> Iterator[Lab]:
    """The variables go into the inventory, beside the lab's releases and the target autumn."""
    with running_lab(name, nodes, packages=packages) as lab:
        everyone = {"all": {"vars": {**release("autumn"), **(variables or {})}}}
        (lab.inventory / "more.json").write_text(json.dumps(everyone))
        assert run_playbook(lab, "site").rc == 0
        yield lab


@contextmanager
def jobs_survive(lab: Lab, *nodes: str) -> Iterator[dict[str, str]]:
    """Run a job on each node meanwhile, and yield their ids."""
    jobs = {node: start_job(lab, node) for node in nodes}
    try:
        yield jobs
        assert [node for node, job in jobs.items() if not job_runs(lab, job, node)] == []
    finally:
        lab.run("ctl", f"scancel {' '.join(jobs.values())}", check=False)
