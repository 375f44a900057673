---
# The host tests leave their marks, and the kernel tests want another disk.
- name: Start the lab afresh, for the kernel tests
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Start fresh nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.vm]
        chdir: "{{ playbook_dir }}/../.."
      environment:
        MOTLEY_LAB: molecule-vm
      changed_when: true

    - name: Ask for one of the two identical cards, and for an argument
      ansible.builtin.copy:
        dest: /var/lib/motley-lab/molecule-vm/inventory/host_vars/vm1/
        src: wishes.yml
        mode: "0644"
