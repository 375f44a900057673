---
# This asks nobody unless slurm_power_saving is set.
- name: Find the nodes that sleep, and wake those that are needed
  motley.cluster.sleepers:
    step: open
    purpose: "{{ __discovery_purpose | default('visit') }}"
    wake: "{{ __discovery_wake | default([]) }}"
  run_once: true
  become: true
  register: __motley_sleep

- name: Say which nodes sleep
  ansible.builtin.debug:
    msg: "{{ __motley_sleep.lines }}"
  run_once: true
  when: __motley_sleep.lines | length > 0

- name: Leave the sleeping nodes alone
  ansible.builtin.meta: end_host
  when: inventory_hostname in __motley_sleep.asleep
