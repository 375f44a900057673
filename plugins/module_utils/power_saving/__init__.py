"""Slurm's power saving: which idle nodes go off, and the programs that switch them."""
