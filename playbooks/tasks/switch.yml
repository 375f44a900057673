---
# A reservation is not enough: Slurm takes a reboot for a fault unless the node is drained.
- name: Drain the nodes that are to reboot
  motley.cluster.scheduler:
    only: slurm
    drain: "{{ __motley_step.rebooting }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __motley_step.rebooting | length > 0

- name: Assign the images, and wait for the nodes to check in with them
  motley.cluster.image_switch:
    step: change
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_switch

- name: See the nodes in their new images
  ansible.builtin.include_tasks: reconnect.yml
  when: inventory_hostname in __motley_switch.booted
  vars:
    __motley_is_up: "{{ inventory_hostname not in __motley_switch.errors }}"
