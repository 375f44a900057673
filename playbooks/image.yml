---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Check the boot servers
  ansible.builtin.import_playbook: plays/boot_check.yml

# The controllers are among the hosts, so that an inventory without the other groups is refused.
- name: Build the images
  hosts: ~(boot_server|diskless|slurm_controller|kubernetes_control)$
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - motley.cluster.node_image

- name: Configure the boot servers
  ansible.builtin.import_playbook: plays/boot.yml
