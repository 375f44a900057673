---
- name: Start the device plugins
  motley.cluster.workers:
    step: offer
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true

- name: Ask the scheduler for its nodes
  motley.cluster.scheduler:
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler
