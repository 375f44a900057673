"""The hook of the diskless lab's BMCs. Neither kind of node has a power button to press."""

import sys

from . import light_power
from .lab import NAME, DisklessLab

name, node, order, *mode = sys.argv[1:]
lab = DisklessLab(name)
if order == "status":
    print("on" if (lab.machine.is_on if node == NAME else light_power.is_on(lab, node)) else "off")
elif node != NAME:
    light_power.power(lab, node, order == "on")
elif order == "on":
    lab.machine.power_on(mode == ["bios"])
else:
    lab.power_off()
