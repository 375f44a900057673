"""Start the lab with the virtual machine. `python -m tests.lab down` ends it."""

import argparse
import sys

from ..errors import LabError
from .lab import VmLab

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.lab.vm", description=__doc__)
    parser.add_argument(
        "--hosts", action="store_true", help="for the host roles: the full kernel, and spare NICs"
    )
    try:
        VmLab().start(parser.parse_args().hosts)
    except LabError as error:
        sys.exit(f"lab: {error}")
