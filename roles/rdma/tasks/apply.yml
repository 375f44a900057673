---
# Included, so that a host without RDMA skips one task.
- name: Set up and prove RDMA
  ansible.builtin.include_tasks: fabric.yml
  when: __discovery_result.survey.rdma.changes or __discovery_result.survey.rdma.proves
