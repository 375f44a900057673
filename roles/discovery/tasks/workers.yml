---
- name: Survey the hosts in this run
  ansible.builtin.import_tasks: host.yml

- name: Match the workers to their Nodes, and see what the GPU Operator looks after
  motley.cluster.workers:
    step: look
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  when: __discovery_layout.control is not none
  register: __motley_workers

# Not a task with a condition, which would replace the first survey even when it is skipped.
- name: Survey those nodes again, leaving that aside
  ansible.builtin.include_tasks: host.yml
  when: inventory_hostname in __motley_workers.foreign | default({})
