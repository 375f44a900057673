---
# How a host role begins when it is used alone. It sets __discovery_role to its name.
- name: Survey the host
  ansible.builtin.import_tasks: host.yml

- name: Check the role's variables
  motley.cluster.host_checks:
    role: "{{ __discovery_role }}"
  run_once: true
