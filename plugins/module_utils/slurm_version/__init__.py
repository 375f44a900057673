"""Slurm's own version, as a part of a release."""
