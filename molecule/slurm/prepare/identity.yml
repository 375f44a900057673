---
- name: Run a directory on the node outside the cluster
  ansible.builtin.command:
    argv: ["{{ ansible_playbook_python }}", -m, tests.lab, ssh, outside, 'sh -c "$(cat)"']
    stdin: "{{ lookup('ansible.builtin.file', playbook_dir ~ '/files/directory.sh') }}"
  changed_when: true

- name: Put its CA beside the inventory
  ansible.builtin.copy:
    src: /var/lib/motley-lab/{{ lab }}/shared/ldap-ca.pem
    dest: /var/lib/motley-lab/{{ lab }}/inventory/group_vars/ldap-ca.pem
    mode: "0644"
