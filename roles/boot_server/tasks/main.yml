---
- name: Find the ledger
  motley.cluster.layout:
  run_once: true
  register: __boot_server_layout

- name: Serve the diskless nodes their images
  motley.cluster.boot_server:
    step: apply
  delegate_to: "{{ __boot_server_layout.state_host }}"
  run_once: true
  any_errors_fatal: true
  register: __boot_server_result

- name: Fail on a boot server that could not be configured
  ansible.builtin.fail:
    msg: "{{ __boot_server_result.failures[inventory_hostname] }}"
  when: inventory_hostname in __boot_server_result.failures
