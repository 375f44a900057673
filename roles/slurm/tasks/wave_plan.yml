---
# The files wave_*.yml serve both phases: this role's waves, and those of site's host roles.
- name: Ask Slurm which nodes are in service
  motley.cluster.careful_scheduler:
    step: look
    phase: "{{ __slurm_wave_phase }}"
    timeout: "{{ __slurm_wave_patience | default(0) }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __slurm_wave_look

- name: Plan the waves
  motley.cluster.careful_plan:
    step: plan
    phase: "{{ __slurm_wave_phase }}"
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __slurm_waves

- name: Show the waves
  ansible.builtin.debug:
    msg: "{{ __slurm_waves.lines }}"
  run_once: true
  when: __slurm_waves.lines | length > 0
