---
# Every host is in the block, since some of the roles' tasks fail them all.
- name: Change the wave's hosts
  block:
    - name: Begin the wave
      ansible.builtin.import_role:
        name: motley.cluster.slurm
        tasks_from: wave_begin

    - name: Configure the wave's hosts
      ansible.builtin.include_tasks: host_change.yml
      when: __slurm_wave_mine and __slurm_wave_broke is not defined
  rescue:
    - name: Note the failure
      ansible.builtin.import_role:
        name: motley.cluster.slurm
        tasks_from: wave_rescue

- name: End the wave
  ansible.builtin.import_role:
    name: motley.cluster.slurm
    tasks_from: wave_end
