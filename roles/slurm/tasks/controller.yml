---
- name: Install the controller's files
  motley.cluster.file_sync:
    files: "{{ __slurm_mine.entries + __slurm_config.directories.slurmctld + [__slurm_config.guard] }}"
    fence: "{{ __slurm_config.fence }}"
  register: __slurm_controller_sync

- name: Run slurmctld with them
  motley.cluster.slurm_daemon:
    daemon: slurmctld
    directory: "{{ slurm_config_dir }}"
    standby: "{{ inventory_hostname != __discovery_layout.controller }}"
    pending: "{{ __slurm_mine.files if ansible_check_mode else {} }}"
    # A reconfigure would send the files to every configless node at once.
    restart: "{{ __slurm_wave_at is defined and __slurm_config.careful.serves }}"
    backups: "{{ __slurm_controller_sync.backups }}"
    fence: "{{ __slurm_config.fence }}"
