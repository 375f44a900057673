---
# The other run may be in the middle of a step. Each host is waited for and closed to that run, and
# only then is what it has done planned from.
- name: Close the scheduler to the overtaken run
  motley.cluster.file_sync:
    files: []
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true

- name: Close the nodes to it
  motley.cluster.node_program:
    fence: "{{ __motley_rollout.fence }}"
  ignore_unreachable: true

- name: See the nodes as it left them
  motley.cluster.survey:
    offers: true
  ignore_unreachable: true
  register: __discovery_result

- name: Ask the scheduler for the holds that it left
  motley.cluster.scheduler:
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Plan the waves from there
  motley.cluster.rollout:
    step: replan
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_rollout
