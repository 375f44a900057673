---
# Change packages beside the nodes' jobs. As in change.yml, no node may drop out of the play.
- name: Change the packages in service
  motley.cluster.packages:
    name: release
    pinned: "{{ __motley_pass.live[inventory_hostname].apply.pinned }}"
    restored: "{{ __motley_pass.live[inventory_hostname].apply.restored }}"
    fence: "{{ __motley_rollout.fence }}"
  when: __motley_pass.live[inventory_hostname].apply is not none
  ignore_unreachable: true
  ignore_errors: true
  register: __motley_live_change

- name: Discover the node under its jobs
  motley.cluster.survey:
  ignore_unreachable: true
  ignore_errors: true
  register: __discovery_result

- name: Run the site's check beside the jobs
  motley.cluster.warm_up:
    jobs: "{{ __motley_pass.live[inventory_hostname].checks }}"
    fence: "{{ __motley_rollout.fence }}"
  when: __motley_pass.live[inventory_hostname].checks | length > 0
  ignore_unreachable: true
  ignore_errors: true
  register: __motley_live_check

- name: Ask the scheduler whether the nodes are still well
  motley.cluster.scheduler:
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Record the verdicts on the live change
  motley.cluster.rollout:
    step: live
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_live

- name: Drain the nodes that could not be put right, and end the holds that are not needed
  motley.cluster.scheduler:
    resume: "{{ __motley_live.resume }}"
    drain: "{{ __motley_live.drain }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __motley_live.resume | length > 0 or __motley_live.drain | length > 0
