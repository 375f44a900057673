---
slurm_switch: 1
