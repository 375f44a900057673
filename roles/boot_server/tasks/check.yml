---
- name: Check the diskless nodes and their boot servers
  motley.cluster.boot_server:
    step: check
  run_once: true
  any_errors_fatal: true
