---
- name: Move the database and the controllers
  ansible.builtin.import_tasks: slurm_steps.yml

- name: Leave the nodes alone if that failed
  ansible.builtin.meta: end_play
  when: __motley_slurm.failed_step

- name: See the nodes that moved with them
  motley.cluster.survey:
    offers: true
  register: __discovery_result

- name: Ask the new controller for its nodes
  motley.cluster.scheduler:
    patience: 60
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Plan the waves again
  motley.cluster.rollout:
    step: replan
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_rollout
