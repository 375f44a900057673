"""Where power saving keeps its files on a controller."""

from __future__ import annotations

from pathlib import Path

# {idle, wake_rate, warm: {class: count}, classes: {node: class}, hosts: {node: host}}
# `hosts` has only the nodes that may sleep.
PLAN = Path("/etc/motley/power-saving.json")
CREDENTIALS = Path("/etc/motley/power-saving-bmcs.json")  # By node; for SlurmUser alone.
NOTES = Path("/var/lib/motley/power-saving.json")  # From the watcher, to Slurm's programs.
LEASES = Path("/run/motley-awake")
# Slurm passes its programs no argument of ours, so each is a script of its own.
PROGRAMS = {
    "SuspendProgram": "/usr/local/lib/motley/power-suspend",
    "ResumeProgram": "/usr/local/lib/motley/power-resume",
    "ResumeFailProgram": "/usr/local/lib/motley/power-fail",
}
