---
- name: Give the database what slurmctld's new configuration relies on
  motley.cluster.slurm_accounts:
    stage: prepare
    setup: "{{ __slurmdbd_plan.accounts }}"
    fence: "{{ __slurmdbd_plan.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when:
    - not ansible_check_mode
    - __slurm_accounts_check.due | default(false) or __slurmdbd_plan.accounts.begins | default(false)
