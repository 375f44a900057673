---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Plan an upgrade, and change nothing
  hosts: ~(slurm_compute|kubernetes_worker)$
  gather_facts: false
  tasks:
    - name: Make the plan
      ansible.builtin.import_tasks: tasks/overview.yml
      vars:
        __motley_view: plan
