---
# No node is visited, since it may be dead.
- name: Hold nodes for a technician
  hosts: ~(slurm_(controller|compute)|kubernetes_(control|worker))$
  gather_facts: false
  become: true
  run_once: true
  tasks:
    - name: Ask the scheduler for its nodes
      motley.cluster.scheduler:
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_scheduler

    - name: Check the budget, and record the holds
      motley.cluster.holds:
        step: take
      delegate_to: "{{ __discovery_layout.state_host }}"
      register: __motley_repair

    - name: Drain the nodes
      motley.cluster.scheduler:
        hold: "{{ __motley_repair.hold }}"
        seize: true
        fence: "{{ __motley_repair.fence }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_scheduler

    - name: Wait until they are empty
      motley.cluster.holds:
        step: wait
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_emptied

    - name: Boot them into the technician image
      motley.cluster.image_switch:
        step: technician
      delegate_to: "{{ __discovery_layout.state_host }}"
      when: __motley_repair.technician
      register: __motley_switch

    - name: Say whether work may begin
      ansible.builtin.debug:
        msg: "{{ __motley_emptied.lines + __motley_switch.lines | default([]) }}"

    - name: Pass the outcome on to a workflow
      ansible.builtin.set_stats:
        data:
          motley_repair: "{{ __motley_emptied.outcome }}"
        aggregate: false
