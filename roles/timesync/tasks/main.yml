---
- name: Look before changing
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host_role
  vars:
    __discovery_role: timesync

- name: Keep the clock
  ansible.builtin.import_tasks: apply.yml
