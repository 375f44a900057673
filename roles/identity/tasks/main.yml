---
- name: Look before changing
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host_role
  vars:
    __discovery_role: identity

- name: Check the directory
  ansible.builtin.import_tasks: check.yml

- name: Make the accounts
  ansible.builtin.import_tasks: apply.yml

- name: Make the homes
  ansible.builtin.import_tasks: homes.yml
