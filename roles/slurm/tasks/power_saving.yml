---
- name: Install the program that switches the nodes
  motley.cluster.node_program:
    fence: "{{ __slurm_config.fence }}"
  when: __slurm_config.power.plan is not none

- name: Install what reaches their BMCs
  motley.cluster.packages:
    present: "{{ __slurm_config.power.packages }}"
    fence: "{{ __slurm_config.fence }}"
  when: __slurm_config.power.packages | length > 0

- name: Install power saving, or take it away
  motley.cluster.power_saving:
    fence: "{{ __slurm_config.fence }}"
