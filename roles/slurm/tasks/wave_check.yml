---
# No host may drop out here, since what it has must be reverted. The verdict reads the results.
- name: Check the wave
  when: __slurm_wave_checks
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  block:
    - name: Run a job on each of the wave's nodes
      motley.cluster.careful_scheduler:
        step: check
        phase: "{{ __slurm_waves.phase }}"
        nodes: "{{ __slurm_wave.nodes.values() | list }}"
        others: "{{ __slurm_waves.nodes.values() | list if __slurm_waves.phase == 'slurm' else [] }}"
        lift: "{{ __slurm_waves.closed }}"
        reverted: "{{ __slurm_wave_why is defined }}"
        timeout: "{{ __slurm_waves.timeout }}"
        fence: "{{ __slurm_waves.fence }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      run_once: true
      register: __slurm_wave_tried

    - name: Check each of the wave's hosts over a new connection
      motley.cluster.careful_host:
        step: check
      when: __slurm_wave_mine or inventory_hostname in __slurm_wave.nodes
      register: __slurm_wave_checked

- name: Judge the wave
  motley.cluster.careful_plan:
    step: judge
  run_once: true
  register: __slurm_wave_verdict
