---
- name: Upgrade the fleet at once, taking over any open rollout and its drains
  ansible.builtin.import_playbook: rollout.yml
  vars:
    __motley_mode: upgrade
    __motley_urgent: true
