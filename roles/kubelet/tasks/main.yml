---
- name: Survey the host
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host

- name: Refuse a release that cannot be read
  ansible.builtin.fail:
    msg: "{{ __discovery_result.survey.release_error }}"
  when: __discovery_result.survey.release_error is defined

- name: Check the cluster
  ansible.builtin.import_tasks: check.yml
  vars:
    __kubelet_alone: true

- name: Set up the kubelet
  ansible.builtin.import_tasks: apply.yml
  vars:
    __kubelet_alone: true
    __kubelet_wanted: "{{ __discovery_result.survey.stack.kubelet | default({}) }}"
    __kubelet_replace: "{{ kubelet_replace }}"
