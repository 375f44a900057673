---
# Apart from boot.yml, so that bad input here stops a playbook before it changes any host.
- name: Check the boot servers
  hosts: "{{ '~boot_server$' if groups.boot_server | default([]) else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Look before changing
      ansible.builtin.import_role:
        name: motley.cluster.boot_server
        tasks_from: check
