---
- name: Run the host roles
  ansible.builtin.import_tasks: host_roles.yml

- name: Hold the node at its release
  ansible.builtin.import_role:
    name: motley.cluster.release
    tasks_from: apply
  vars:
    __release_work: "{{ __release_plan.stacks[__release_plan.index[inventory_hostname]] }}"
  when: inventory_hostname in __release_plan.index

# So that the pass over all hosts, which follows, finds no work here.
- name: Survey the host again
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: host
