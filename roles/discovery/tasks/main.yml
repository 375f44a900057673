---
- name: Check the inventory
  ansible.builtin.import_tasks: layout.yml

- name: Pass over the nodes that sleep
  ansible.builtin.import_tasks: sleepers.yml

- name: Read the hardware
  motley.cluster.survey:
    software: false
  register: __discovery_result

- name: Record the fleet
  ansible.builtin.import_tasks: record.yml

- name: Let the nodes sleep again
  ansible.builtin.import_tasks: let_sleep.yml
