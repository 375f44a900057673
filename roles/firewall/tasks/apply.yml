---
- name: Configure the firewall
  ansible.builtin.include_tasks: change.yml
  when: __discovery_result.survey.firewall.applies
