---
- name: Start a lab with every kind of host, and an inventory with everything on
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    lab: "molecule-{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
    packages: >-
      {{ query('ansible.builtin.template', *query('ansible.builtin.fileglob', 'packages/*.txt'))
         | map('split', '\n') | flatten | select | map('regex_replace', '^', '--package=') }}
  environment:
    MOTLEY_LAB: "{{ lab }}"
    PYTHONPATH: "{{ playbook_dir }}/../.."
  tasks:
    - name: Start fresh nodes
      ansible.builtin.command:
        argv: >-
          {{ [ansible_playbook_python, '-m', 'tests.lab', 'up', 'ctl', 'ctl2', 'db', 'login']
             + ['cpu1', 'a100-1', 'outside'] + packages }}
      changed_when: true

    - name: Add the variables
      ansible.builtin.copy:
        src: "{{ item.key }}/"
        dest: /var/lib/motley-lab/{{ lab }}/inventory/{{ item.value }}/
        mode: "0644"
      loop: "{{ {'group_vars': 'group_vars/all', 'host_vars': 'host_vars'} | dict2items }}"

    - name: Set up what a site would have
      ansible.builtin.include_tasks: "{{ item }}"
      loop: "{{ query('ansible.builtin.fileglob', 'prepare/*.yml') | sort }}"
