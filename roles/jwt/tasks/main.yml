---
- name: Survey the cluster
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: cluster

- name: Check the key
  ansible.builtin.import_tasks: check.yml

- name: Install the key
  ansible.builtin.import_tasks: apply.yml
