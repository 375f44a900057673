---
# The plays behind upgrade, urgent, qualify and cancel, which set __motley_mode.
# The mode `gate` runs the gates on the hosts in __motley_gated, and returns those that pass.
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml

- name: Roll through the fleet
  hosts: ~(slurm_compute|kubernetes_worker)$
  gather_facts: false
  become: true
  tasks:
    - name: Stop if the playbook around this one has no node for it
      ansible.builtin.meta: end_play
      when: __motley_idle | default(false) | bool

    - name: Bring back the diskless nodes that a killed run left in a bad image
      motley.cluster.image_switch:
        step: rescue
      delegate_to: "{{ __discovery_layout.state_host }}"
      run_once: true
      when: __discovery_layout.diskless and __motley_mode in ['upgrade', 'cancel']

    - name: Wake the nodes that there is work for
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: sleepers
      vars:
        __discovery_purpose: "{{ __motley_mode }}"

    - name: Survey the nodes
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: workers
      vars:
        __discovery_offers: "{{ __motley_mode == 'upgrade' }}"

    - name: Look at Slurm on the other hosts
      motley.cluster.slurm_version:
        step: look
        version: "{{ __discovery_result.survey.slurm.named or '' }}"
      delegate_to: "{{ item }}"
      loop: >-
        {{ (groups.slurm_controller + groups.slurm_database | default([])
            + (groups.slurm_login | default([]) | difference(groups.slurm_compute)
               if __discovery_result.survey.slurm.named else []))
           | unique if __motley_mode == 'upgrade' and groups.slurm_controller | default([]) else [] }}
      run_once: true
      failed_when: false # The plan says whether that matters.
      register: __motley_looks

    # Unless a killed run may have left it stopped. It is then asked once it runs again.
    - name: Ask the scheduler for its nodes
      motley.cluster.scheduler:
        list_jobs: "{{ __motley_urgent | default(false) }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      run_once: true
      when: >-
        __motley_looks.results | default([]) | selectattr('found', 'defined')
        | selectattr('found.moving') | list | length == 0
      register: __motley_scheduler

    - name: Check the kubelets' versions
      ansible.builtin.import_role:
        name: motley.cluster.kubelet
        tasks_from: check
      vars:
        __kubelet_upgrading: true
      when: __motley_mode == 'upgrade' and __discovery_layout.control is not none

    - name: Plan the waves, and take the lock
      motley.cluster.rollout:
        step: open
        mode: "{{ __motley_mode }}"
      delegate_to: "{{ __discovery_layout.state_host }}"
      run_once: true
      register: __motley_rollout

    - name: Show the plan
      ansible.builtin.debug:
        msg: "{{ __motley_rollout.lines }}"
      run_once: true

    - name: Overtake the run that held the lock
      ansible.builtin.include_tasks: tasks/overtake.yml
      when: __motley_rollout.fence is defined and __motley_rollout.overtakes

    - name: Move Slurm where it must go first
      ansible.builtin.include_tasks: tasks/slurm_first.yml
      when: __motley_rollout.fence is defined and __motley_rollout.slurm.steps | default([]) | length > 0

    - name: Make passes until there is no more to do
      ansible.builtin.include_tasks: tasks/passes.yml
      when: __motley_rollout.fence is defined

- name: Report the rollout
  hosts: ~(slurm_compute|kubernetes_worker)$
  gather_facts: false
  become: true
  run_once: true
  tasks:
    - name: Stop if the playbook around this one has no node for it
      ansible.builtin.meta: end_play
      when: __motley_idle | default(false) | bool

    - name: Let the nodes sleep again
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: let_sleep

    - name: Pass the outcome on, if every node sleeps
      ansible.builtin.set_stats:
        data:
          motley_rollout: "{{ __motley_sleep.outcome }}"
        aggregate: false
      when: __motley_sleep.outcome is defined

    - name: Stop if so
      ansible.builtin.meta: end_play
      when: __motley_sleep.outcome is defined

    - name: Move Slurm on the login nodes, if the others have it
      ansible.builtin.include_tasks: tasks/slurm_last.yml
      when: __motley_pass is defined and __motley_rollout.slurm.logins | default([]) | length > 0

    - name: Remove the device plugins that no node has any more
      motley.cluster.workers:
        step: prune
      delegate_to: "{{ __discovery_layout.state_host }}"
      when: __motley_rollout.fence is defined and __motley_rollout.workers | default([]) | length > 0
      ignore_errors: true # The lock is given back all the same, and `site` removes them too.
      register: __motley_pruned

    - name: Give back the lock
      motley.cluster.rollout:
        step: close
      delegate_to: "{{ __discovery_layout.state_host }}"
      when: __motley_rollout.fence is defined
      register: __motley_report

    - name: Show what happened
      ansible.builtin.debug:
        msg: "{{ __motley_report.timeline + [''] + __motley_report.verdict }}"
      when: __motley_report is not skipped

    - name: Pass the outcome on to a workflow
      ansible.builtin.set_stats:
        data:
          motley_rollout: "{{ __motley_report.outcome | default(__motley_rollout.outcome) }}"
        aggregate: false

    - name: Fail if the rollout was stopped
      ansible.builtin.fail:
        msg: "{{ __motley_report.verdict | join(' ') }}"
      when: __motley_report.status | default('') == 'stopped'
