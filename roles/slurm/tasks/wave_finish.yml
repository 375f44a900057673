---
- name: Reopen the last wave's nodes
  motley.cluster.careful_scheduler:
    step: reopen
    phase: "{{ __slurm_waves.phase }}"
    nodes: >-
      {{ __slurm_waves.left
         + (__slurm_waves.waves[-1].nodes.values() | list if __slurm_waves.waves else []) }}
    lift: "{{ __slurm_waves.freed }}"
    # For configless nodes that are outside the run.
    push: "{{ __slurm_waves.serves }}"
    fence: "{{ __slurm_waves.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: not ansible_check_mode

- name: Note on the hosts that the change is over
  motley.cluster.careful_host:
    step: finish
  when:
    - not ansible_check_mode
    - inventory_hostname in __slurm_waves.wave_of or inventory_hostname in __slurm_waves.unfinished
