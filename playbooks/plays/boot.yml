---
- name: Configure the boot servers
  hosts: "{{ '~boot_server$' if groups.boot_server | default([]) else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Bring the boot servers in line with the inventory and the ledger
      ansible.builtin.import_role:
        name: motley.cluster.boot_server
