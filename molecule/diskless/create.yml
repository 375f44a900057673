---
- name: Start a lab with boot servers, and a diskless node that is off
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    lab: molecule-diskless
  environment:
    MOTLEY_LAB: "{{ lab }}"
    PYTHONPATH: "{{ playbook_dir }}/../.."
  tasks:
    - name: Start fresh nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.diskless]
      changed_when: true

    - name: Add the variables
      ansible.builtin.copy:
        src: group_vars/
        dest: /var/lib/motley-lab/{{ lab }}/inventory/group_vars/all/
        mode: "0644"
