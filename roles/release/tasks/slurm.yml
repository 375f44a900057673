---
# After the roles that install Slurm, for the hosts that had none.
- name: Hold the Slurm that was installed
  motley.cluster.slurm_version:
    step: hold
    version: "{{ __release_plan.slurm[inventory_hostname] | default('') }}"
    fence: "{{ __release_plan.fence }}"
  when: not __discovery_result.survey.slurm.held and not ansible_check_mode
  register: __release_slurm

- name: Record its version in the ledger
  motley.cluster.release_plan:
    record: true
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  when: __release_plan.new and not ansible_check_mode
