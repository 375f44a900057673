---
__slurm_controller: "{{ 'slurm_controller' in group_names }}"
__slurm_compute: "{{ 'slurm_compute' in group_names }}"
__slurm_found: "{{ __discovery_result.survey.slurm }}"

__slurm_names:
  apt:
    controller: [slurmctld, slurm-client]
    compute: [slurmd, slurm-client]
    login: [slurm-client]
  dnf:
    controller: [slurm-slurmctld, slurm]
    compute: [slurm-slurmd, slurm]
    login: [slurm]
__slurm_usual: "{{ __slurm_names[__slurm_found.manager or 'apt'] }}"

# A Slurm that is already there, from whatever source, is used as it is.
__slurm_packages: >-
  {{ ((slurm_controller_packages or __slurm_usual.controller)
      if __slurm_controller and 'slurmctld' not in __slurm_found.programs else [])
     + ((slurm_compute_packages or __slurm_usual.compute)
        if __slurm_compute and 'slurmd' not in __slurm_found.programs else [])
     + ((slurm_login_packages or __slurm_usual.login)
        if 'slurm_login' in group_names and 'scontrol' not in __slurm_found.programs else [])
     + __discovery_result.survey.slurm_host.packages }}

# An adopted host may have files of its own.
__slurm_mine: >-
  {{ __slurm_config.variants[__slurm_config.variant_of[inventory_hostname]]
     if inventory_hostname in __slurm_config.variant_of else __slurm_config }}

# A controller that is also a compute node has the files themselves.
__slurm_conf_server: "{{ '' if __slurm_controller else __slurm_config.conf_server }}"

__slurm_wave: "{{ __slurm_waves.waves[__slurm_wave_at] }}"
__slurm_wave_mine: "{{ __slurm_waves.wave_of.get(inventory_hostname) == __slurm_wave_at }}"
# Slurm's files go back at once after an error: a slurmd that is down must not wait for a job.
__slurm_wave_checks: >-
  {{ __slurm_waves.phase == 'hosts' or __slurm_wave_broke is not defined or __slurm_wave_why is defined }}

__slurm_compute_files:
  - dest: /etc/systemd/system/slurmd.service.d/motley-nvidia.conf
    state: >-
      {{ 'file' if __discovery_result.survey.nvidia.cards
         and inventory_hostname not in __release_plan.as_adopted | default([]) else 'absent' }}
    mode: "0644"
    content: |
      # Written by Motley. After a boot nothing has made /dev/nvidia*, and slurmd needs them.
      [Service]
      ExecStartPre=-/usr/bin/nvidia-smi -L
      ExecStartPre=-/sbin/modprobe nvidia_uvm
