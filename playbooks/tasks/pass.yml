---
- name: Keep awake the nodes that there is still work for
  motley.cluster.sleepers:
    step: keep
  run_once: true
  when: __motley_sleep.on

- name: Ask the scheduler for its nodes
  motley.cluster.scheduler:
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Admit the next drains
  motley.cluster.rollout:
    step: admit
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_pass

- name: Hold those nodes, and no others
  motley.cluster.scheduler:
    resume: "{{ __motley_pass.resume }}"
    reserve: "{{ __motley_pass.reserve }}"
    drain: "{{ __motley_pass.drain }}"
    hold: "{{ __motley_pass.hold | default({}) }}"
    backfill: "{{ __motley_pass.backfill | default(true) }}"
    end: "{{ __motley_pass.end | default({}) }}"
    labels: "{{ __motley_pass.labels }}"
    managed: "{{ __motley_pass.managed }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Stop when it is time to
  ansible.builtin.meta: end_play
  when: __motley_pass.stop | length > 0

- name: Begin on the nodes that are empty
  motley.cluster.rollout:
    step: begin
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_step

- name: Wait, if there is none
  motley.cluster.await_jobs:
    nodes: "{{ __motley_pass.watch }}"
    timeout: "{{ __motley_pass.wait }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __motley_pass.wait > 0 and __motley_step.work | length == 0

- name: Work on the nodes
  ansible.builtin.include_tasks: >-
    {{ 'warm.yml' if __motley_pass.warm else
       'live.yml' if __motley_pass.live | default({}) else 'change.yml' }}
  when: >-
    __motley_pass.warm | length > 0 or inventory_hostname in __motley_step.work
    or inventory_hostname in __motley_pass.live | default({})
