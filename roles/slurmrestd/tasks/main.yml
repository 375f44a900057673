---
- name: Survey the host and check the variables
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host_role
  vars:
    __discovery_role: slurmrestd

- name: Set up slurmrestd
  ansible.builtin.import_tasks: apply.yml
