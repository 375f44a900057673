---
- name: Put the JWT key in place
  ansible.builtin.include_tasks: install.yml
  when: inventory_hostname in __jwt_plan.hosts
