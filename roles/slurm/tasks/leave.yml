---
# They were empty when the run began, and a busy cluster may have filled them since.
- name: Drain the nodes that leave
  motley.cluster.scheduler:
    only: slurm
    purpose: hardware
    drain: "{{ __slurm_config.leaving }}"
    fence: "{{ __slurm_config.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __slurm_left

- name: Keep a node that has taken a job
  ansible.builtin.fail:
    msg: >-
      {{ __slurm_busy | join(', ') }}: took a job during this run, so slurm.conf was left as it is.
      The node is now drained; run again when it is empty.
  vars:
    __slurm_busy: >-
      {{ __slurm_left.states | dict2items | selectattr('key', 'in', __slurm_config.leaving)
         | selectattr('value.jobs') | map(attribute='key') | list }}
  run_once: true
  when: __slurm_busy | length > 0
