---
- name: Check the inventory
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: layout

- name: Survey the cluster
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: cluster

- name: Check the configuration
  ansible.builtin.import_tasks: check.yml

- name: Configure the database hosts
  ansible.builtin.import_tasks: apply.yml
