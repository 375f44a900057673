---
# Take the steps of Slurm's own move one at a time. Each is in the ledger before it is taken.
- name: Record Slurm's last step, and choose the next
  motley.cluster.rollout:
    step: slurm
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_slurm

- name: Take that step
  motley.cluster.slurm_version:
    step: "{{ __motley_slurm.now.do }}"
    version: "{{ __motley_rollout.slurm.version }}"
    timeout: "{{ __motley_slurm.timeout }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __motley_slurm.now.host | default(inventory_hostname) }}"
  run_once: true
  when: __motley_slurm.now is not none
  ignore_unreachable: true
  ignore_errors: true
  register: __motley_slurm_result

- name: Go on with Slurm's steps
  ansible.builtin.include_tasks: slurm_steps.yml
  run_once: true
  when: __motley_slurm.now is not none
