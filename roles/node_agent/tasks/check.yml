---
- name: Check that the diskless nodes' configuration can be kept
  motley.cluster.node_agent:
    step: check
  run_once: true
  when: groups.diskless | default([]) | length > 0
