---
- name: Keep the verdict for the report
  ansible.builtin.set_fact:
    __slurm_wave_why: "{{ __slurm_wave_verdict.why }}"
  run_once: true

- name: Revert the change
  when:
    - __slurm_waves.phase == 'slurm'
    - __slurm_waves.wave_of.get(inventory_hostname, __slurm_wave_at + 1) <= __slurm_wave_at
      or inventory_hostname in __slurm_waves.unfinished
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  block:
    # First, since configless nodes fetch their files from it.
    - name: Put the first controller's files back
      motley.cluster.careful_host:
        step: revert
      when: inventory_hostname == __discovery_layout.controller
      register: __slurm_wave_led_back

    - name: Put the other hosts' files back
      motley.cluster.careful_host:
        step: revert
      when: inventory_hostname != __discovery_layout.controller
      register: __slurm_wave_back

- name: Lift the drains that the change caused, and check the wave again
  ansible.builtin.include_tasks: wave_check.yml
  when: __slurm_waves.phase == 'slurm'

- name: See what the failure leaves
  motley.cluster.careful_plan:
    step: stop
  run_once: true
  register: __slurm_wave_left

- name: Reopen the nodes that work, and drain the others
  motley.cluster.careful_scheduler:
    step: reopen
    phase: "{{ __slurm_waves.phase }}"
    nodes: "{{ __slurm_wave_left.reopen }}"
    drain: "{{ __slurm_wave_left.drain }}"
    fence: "{{ __slurm_waves.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  ignore_errors: true # noqa: ignore-errors The report must still come.
  ignore_unreachable: true
  register: __slurm_wave_reopened

- name: Note on the hosts that work that the change is over
  motley.cluster.careful_host:
    step: finish
  when:
    - inventory_hostname in __slurm_wave_left.settled
    - __slurm_wave_reopened is success and __slurm_wave_reopened is reachable

- name: Report the failed change
  ansible.builtin.fail:
    msg: "{{ __slurm_wave_left.report }}"
  run_once: true
