---
- name: Keep the error for the verdict
  ansible.builtin.set_fact:
    __slurm_wave_error: "{{ ansible_failed_result.msg | default('') }}"

# A fact that is set once reaches every host.
- name: Tell the other hosts that the wave has failed
  ansible.builtin.set_fact:
    __slurm_wave_broke: true
  run_once: true
