---
- name: Keep the node's configuration
  ansible.builtin.import_tasks: apply.yml
