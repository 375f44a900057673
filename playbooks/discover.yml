---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Discover the cluster
  hosts: ~(slurm_(controller|database|compute|login)|kubernetes_worker)$
  gather_facts: false
  tasks:
    - name: Discover and record
      ansible.builtin.import_role:
        name: motley.cluster.discovery

    - name: Show the hardware classes
      ansible.builtin.debug:
        msg: "{{ __discovery_fleet.lines }}"
      run_once: true
