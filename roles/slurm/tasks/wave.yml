---
- name: Change the wave's hosts
  block:
    - name: Begin the wave
      ansible.builtin.import_tasks: wave_begin.yml

    - name: Configure the wave's controllers
      ansible.builtin.include_tasks: controller.yml
      when: __slurm_wave_mine and __slurm_controller
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: wave_rescue.yml

# What a controller rejects reaches no node.
- name: Change the wave's nodes
  block:
    - name: Configure the wave's nodes
      ansible.builtin.include_tasks: node.yml
      when: __slurm_wave_mine and __slurm_wave_broke is not defined
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: wave_rescue.yml

- name: End the wave
  ansible.builtin.import_tasks: wave_end.yml
