---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Rotate the keys
  hosts: ~slurm_(controller|database|compute|login)$
  gather_facts: false
  become: true
  tasks:
    - name: Wake the nodes that sleep, which could not register with the old key
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: sleepers
      vars:
        __discovery_purpose: keys

    - name: Survey the hosts
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: host

    - name: Plan the rotation, and take the lock
      motley.cluster.key_rotation:
        step: open
      delegate_to: "{{ __discovery_layout.state_host }}"
      run_once: true
      register: __motley_keys

    - name: Show the plan
      ansible.builtin.debug:
        msg: "{{ __motley_keys.lines }}"
      run_once: true

    - name: Switch to the new keys
      ansible.builtin.include_tasks: tasks/switch_keys.yml
      when: __motley_keys.fence is defined

    - name: Prove the munge key
      ansible.builtin.import_role:
        name: motley.cluster.munge
        tasks_from: prove
      vars:
        __munge_judge: "{{ __discovery_layout.controller }}"
        __munge_unproven: >-
          {{ inventory_hostname not in __motley_keys.hosts
             or (ansible_check_mode and __motley_keys.due) }}

    - name: Keep the diskless nodes' configuration
      ansible.builtin.import_role:
        name: motley.cluster.node_agent
        tasks_from: apply

    - name: Let the nodes sleep again
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: let_sleep

    - name: Pass the outcome on to a workflow
      ansible.builtin.set_stats:
        data:
          motley_key_rotation:
            status: >-
              {{ 'planned' if ansible_check_mode and __motley_keys.due
                 else 'partial' if __motley_behind else 'done' }}
            keys: "{{ __motley_keys.rotated }}"
            behind: "{{ __motley_behind }}"
        aggregate: false
      vars:
        __motley_behind: "{{ ansible_play_hosts_all | difference(ansible_play_batch) | sort }}"
      run_once: true
