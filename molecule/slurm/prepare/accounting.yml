---
- name: Meet a need of Debian testing's MariaDB that would otherwise bring systemd
  ansible.builtin.command:
    argv:
      ["{{ ansible_playbook_python }}", -m, tests.lab, ssh, db, apt-get install -y systemd-standalone-tmpfiles]
  changed_when: true
