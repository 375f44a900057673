"""Slurm's REST daemon."""
