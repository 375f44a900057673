---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Hold nodes for a technician, or return them
  ansible.builtin.import_playbook: >-
    plays/repair_{{ 'return' if motley_repaired | default('') | string | trim | lower
    in ['true', 'yes', 'on', 'y', 't', '1'] or motley_technician | default('') | string | trim | lower
    in ['false', 'no', 'off', 'n', 'f', '0'] else 'hold' }}.yml
