---
- name: Check the wave
  ansible.builtin.import_tasks: wave_check.yml

- name: Stop at the first failure
  ansible.builtin.include_tasks: wave_stop.yml
  when: __slurm_wave_verdict.why | length > 0
