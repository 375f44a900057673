---
- name: Pass over the nodes that sleep
  ansible.builtin.import_tasks: sleepers.yml

- name: Survey the hosts in this run
  ansible.builtin.import_tasks: host.yml

- name: Survey the controllers outside it
  ansible.builtin.import_tasks: others.yml
