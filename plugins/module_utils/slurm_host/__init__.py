"""What Slurm needs of its hosts beyond its own files: PAM, PMIx and log rotation."""
