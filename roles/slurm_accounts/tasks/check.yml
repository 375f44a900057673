---
- name: Check the accounts against the database and the queue
  motley.cluster.slurm_accounts:
    stage: check
    setup: "{{ __slurmdbd_plan.accounts }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __slurmdbd_plan.accounts.declared | default(false)
  register: __slurm_accounts_check
