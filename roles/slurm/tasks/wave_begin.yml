---
- name: Go on keeping this run's nodes awake
  motley.cluster.sleepers:
    step: keep
  run_once: true
  when: __motley_sleep.on | default(false)

- name: Note on the wave's hosts that a change begins
  motley.cluster.careful_host:
    step: begin
  when: __slurm_wave_mine

- name: Close the wave's nodes to new jobs, and reopen the last wave's
  motley.cluster.careful_scheduler:
    step: close
    phase: "{{ __slurm_waves.phase }}"
    nodes: "{{ __slurm_wave.nodes.values() | list }}"
    others: >-
      {{ __slurm_waves.waves[__slurm_wave_at - 1].nodes.values() | list if __slurm_wave_at else [] }}
    pause: "{{ __slurm_waves.pause and __slurm_wave_at == 0 }}"
    fence: "{{ __slurm_waves.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
