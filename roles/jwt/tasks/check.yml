---
- name: Check the JWT key
  motley.cluster.jwt_key:
    step: plan
  run_once: true
  register: __jwt_plan
