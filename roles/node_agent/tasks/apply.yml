---
- name: Keep what the node differs by from its image
  motley.cluster.node_agent:
    step: keep
  when: "'diskless' in group_names and groups.boot_server | default([]) | length > 0"
