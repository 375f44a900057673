---
- name: Survey the host
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host

- name: Set up containerd
  ansible.builtin.import_tasks: apply.yml
  vars:
    __container_runtime_alone: true
    __container_runtime_replace: "{{ container_runtime_replace }}"
