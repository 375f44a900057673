"""The accounts, users and QOS in Slurm's database."""
