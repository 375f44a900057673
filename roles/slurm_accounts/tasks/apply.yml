---
- name: Reconcile accounts, users and QOS
  motley.cluster.slurm_accounts:
    setup: "{{ __slurmdbd_plan.accounts }}"
    fence: "{{ __slurmdbd_plan.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __slurmdbd_plan.accounts.declared | default(false)
