---
- name: Let the nodes sleep again
  motley.cluster.sleepers:
    step: close
  run_once: true
  become: true
  when: __motley_sleep.on | default(false)
