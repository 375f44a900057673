---
- name: Look before changing
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host_role
  vars:
    __discovery_role: firewall

- name: Read Slurm's ports from the controllers that are not in this run
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: others

- name: Apply the role's variables
  ansible.builtin.import_tasks: apply.yml
