---
- name: Plan the waves
  ansible.builtin.import_role:
    name: motley.cluster.slurm
    tasks_from: wave_plan
  vars:
    __slurm_wave_phase: hosts
    __slurm_wave_due: "{{ __motley_hosts_checked.careful }}"

# Every host goes through every wave, or Ansible would reorder them.
- name: Take the hosts' settings to a wave
  ansible.builtin.include_tasks: host_wave.yml
  loop: "{{ range(0 if ansible_check_mode else __slurm_waves.waves | length) | list }}"
  loop_control:
    loop_var: __slurm_wave_at

- name: End the waves
  ansible.builtin.import_role:
    name: motley.cluster.slurm
    tasks_from: wave_finish
