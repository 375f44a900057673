"""Start a lab of light Kubernetes workers. `python -m tests.lab down` ends it."""

import argparse
import sys

from ..errors import LabError
from .lab import WORKERS, KubernetesLab

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.lab.kubernetes", description=__doc__)
    parser.add_argument(
        "workers", nargs="*", metavar="NODE", help=f"the workers; by default {', '.join(WORKERS)}"
    )
    parser.add_argument(
        "--slurm", action="append", default=[], metavar="NODE", help="add a Slurm node; repeatable"
    )
    arguments = parser.parse_args()
    try:
        KubernetesLab().start(arguments.workers, arguments.slurm)
    except LabError as error:
        sys.exit(f"lab: {error}")
