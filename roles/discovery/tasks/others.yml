---
# The key and the running configuration are there, whatever --limit says.
- name: Read the controllers that are not in this run
  motley.cluster.survey:
  delegate_to: "{{ item }}"
  loop: >-
    {{ (groups['slurm_controller'] | default([]) + [munge_key_host | default(none)])
       | select | difference(ansible_play_batch) }}
  run_once: true
  ignore_unreachable: true
  # Without this too, a run_once task that meets a dead backup controller ends the play.
  ignore_errors: true
  register: __discovery_others
