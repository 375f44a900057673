---
# slurmctld exits if slurmdbd does not answer, so a failure here must reach no controller.
- name: Run slurmdbd and its database
  motley.cluster.slurmdbd:
    plan: "{{ __slurmdbd_plan.hosts[inventory_hostname] }}"
    fence: "{{ __slurmdbd_plan.fence }}"
  when: "'slurm_database' in group_names"
  throttle: 1
  any_errors_fatal: true
