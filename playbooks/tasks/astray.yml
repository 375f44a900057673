---
- name: Find the diskless nodes that do not run their image
  motley.cluster.image_switch:
    step: sort
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_astray

- name: Fail on one that cannot be configured yet
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ __motley_astray.refused[inventory_hostname] }}"
  when: inventory_hostname in __motley_astray.refused

- name: Leave the others alone
  ansible.builtin.meta: end_host
  when: inventory_hostname in __motley_astray.left
