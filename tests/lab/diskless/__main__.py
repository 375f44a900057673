"""Start the diskless lab, or work its node's power switch."""

import argparse
import sys

from ..errors import LabError
from .lab import DisklessLab

parser = argparse.ArgumentParser(prog="python -m tests.lab.diskless", description=__doc__)
parser.add_argument("what", choices=["up", "on", "off", "console"], nargs="?", default="up")
parser.add_argument("--bios", action="store_true", help="with `on`: BIOS in place of UEFI")
given = parser.parse_args()
try:
    lab = DisklessLab()
    if given.what == "up":
        lab.start()
    elif given.what == "on":
        lab.machine.power_on(given.bios)
    elif given.what == "off":
        lab.power_off()
    else:
        print(lab.machine.console())
except LabError as error:
    sys.exit(f"lab: {error}")
