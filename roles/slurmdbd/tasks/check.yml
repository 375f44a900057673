---
- name: Check that slurmdbd's configuration can change safely
  motley.cluster.slurmdbd_plan:
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __slurmdbd_plan
