---
- name: Install the node's files
  motley.cluster.file_sync:
    files: >-
      {{ ([] if __slurm_compute and __slurm_conf_server and __slurm_found.configless
          else __slurm_mine.entries)
         + (__slurm_config.directories.slurmd + __slurm_config.scripts + __slurm_compute_files
            if __slurm_compute else []) }}
    fence: "{{ __slurm_config.fence }}"
  when: __slurm_compute or 'slurm_login' in group_names
  register: __slurm_node_sync

# slurmd would exit on a faulty node, for lack of a device that gres.conf lists.
- name: Run slurmd with them
  motley.cluster.slurm_daemon:
    daemon: slurmd
    directory: "{{ slurm_config_dir }}"
    node: "{{ __slurm_config.renamed[inventory_hostname] | default(inventory_hostname) }}"
    pending: "{{ __slurm_mine.files if ansible_check_mode or __slurm_conf_server else {} }}"
    conf_server: "{{ __slurm_conf_server }}"
    backups: "{{ __slurm_node_sync.backups }}"
    fence: "{{ __slurm_config.fence }}"
  when: __slurm_compute and inventory_hostname not in __slurm_config.faulty

- name: Set up PAM and log rotation
  motley.cluster.slurm_host:
    wanted: "{{ __discovery_result.survey.slurm_host.wanted }}"
    pending: "{{ __slurm_config.files['slurm.conf'] if ansible_check_mode else omit }}"
    fence: "{{ __slurm_config.fence }}"
  when:
    - __discovery_result.survey.slurm_host.wanted is not none
    - __discovery_result.survey.slurm_host.applies
      or __slurm_found.files['slurm.conf'].digest | default('')
      != __slurm_config.files['slurm.conf'] | hash('sha256')
