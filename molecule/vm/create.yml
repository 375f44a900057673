---
- name: Start the lab with a virtual machine for the host roles
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Start fresh nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.vm, --hosts]
        chdir: "{{ playbook_dir }}/../.."
      environment:
        MOTLEY_LAB: molecule-vm
      changed_when: true
