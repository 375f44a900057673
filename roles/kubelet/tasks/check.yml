---
- name: Check the API server, the tokens, the versions and the Nodes' names
  motley.cluster.kubelet_check:
  run_once: true
