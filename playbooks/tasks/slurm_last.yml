---
- name: See whether the nodes are ready for newer clients
  motley.cluster.rollout:
    step: logins
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_slurm

- name: Move the login nodes
  ansible.builtin.import_tasks: slurm_steps.yml
