---
- name: Check the inventory
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: layout

- name: Survey the cluster
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: cluster

- name: Check the declarations
  motley.cluster.slurmdbd_plan:
    accounts_only: true
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __slurmdbd_plan # noqa: var-naming[no-role-prefix] In site, the role slurmdbd sets it.

- name: Configure the accounts
  ansible.builtin.import_tasks: apply.yml
