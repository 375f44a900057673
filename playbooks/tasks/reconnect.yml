---
# After a power cycle, the shared SSH connection still looks alive.
- name: Connect to the node afresh
  ansible.builtin.wait_for_connection:
    timeout: "{{ 120 if __motley_is_up | default(true) | bool else 1 }}"
  ignore_errors: true # What comes next finds the node unreachable, and says so.
  register: __motley_reconnected

- name: Survey it
  motley.cluster.survey:
  ignore_unreachable: true
  ignore_errors: true
  when: __motley_reconnected is succeeded
  register: __discovery_result
