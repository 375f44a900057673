---
- name: Start the first controller, since no node can be checked without it
  ansible.builtin.import_tasks: controller.yml
  when: inventory_hostname == __discovery_layout.controller and not __slurm_config.running
  any_errors_fatal: true

- name: Plan the waves
  ansible.builtin.import_tasks: wave_plan.yml
  vars:
    __slurm_wave_phase: slurm
    __slurm_wave_due: "{{ __slurm_config.careful }}"
    __slurm_wave_patience: "{{ 0 if __slurm_config.running else 60 }}"

# Every host goes through every wave, or Ansible would reorder them.
- name: Take Slurm's files to a wave
  ansible.builtin.include_tasks: wave.yml
  loop: "{{ range(0 if ansible_check_mode else __slurm_waves.waves | length) | list }}"
  loop_control:
    loop_var: __slurm_wave_at

- name: End the waves
  ansible.builtin.import_tasks: wave_finish.yml
