---
slurm_settings:
  # A light node has no cgroups, and fewer real CPUs than it shows.
  SlurmdParameters: config_overrides
  ProctrackType: proctrack/linuxproc
  TaskPlugin: task/none
  StateSaveLocation: /srv/shared/state
  SlurmctldTimeout: 30
  SlurmdLogFile: /var/log/motley-lab/slurmd.log
slurm_partitions:
  short: {pools: [cpu, a100], MaxTime: 30m, MaxNodes: 1}
  a100: {MaxTime: 3d}
slurm_prologs:
  10-note: |
    #!/bin/bash
    echo "prolog ${SLURM_JOB_ID}" >>/tmp/scripts
slurm_epilogs:
  10-note: |
    #!/bin/sh
    echo "epilog $SLURM_JOB_ID" >>/tmp/scripts
slurm_configless: true
# Debian testing builds Slurm without it.
slurm_pmix: "{{ lookup('ansible.builtin.env', 'MOTLEY_LAB_SUITE') != 'testing' }}"
slurm_pam_adopt: true
