"""Start the lab with the virtual machine. `python -m tests.lab down` ends it."""

import argparse
import sys

from ..errors import LabError
from .lab import VmLab

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.lab.vm", description=__doc__)
    parser.add_argument("--pair", action="store_true", help="start vm2 too, cabled to vm1")
    try:
        VmLab().start(parser.parse_args().pair)
    except LabError as error:
        sys.exit(f"lab: {error}")
