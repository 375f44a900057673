---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Report on the cluster
  hosts: ~(slurm_compute|kubernetes_worker)$
  gather_facts: false
  tasks:
    - name: Make the report
      ansible.builtin.import_tasks: tasks/overview.yml
      vars:
        __motley_view: report
