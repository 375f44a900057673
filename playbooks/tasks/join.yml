---
# The gates, for the held nodes that `site` has readied. They are drained, so this needs neither
# the budget nor the lock, and is a rollout's pass without either.
- name: Install the program that runs the gates
  motley.cluster.node_program:
    fence: "{{ __motley_fence }}"

- name: Keep that for a diskless node's next boot
  ansible.builtin.import_role:
    name: motley.cluster.node_agent
    tasks_from: apply

- name: Discover the node as it now runs
  motley.cluster.survey:
  register: __discovery_result

- name: Let in the nodes that pass
  run_once: true
  block:
    - name: Ask the scheduler for its nodes
      motley.cluster.scheduler:
        only: "{{ __motley_only }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_scheduler

    - name: Run the discovery gate
      motley.cluster.holds:
        step: judge
      delegate_to: "{{ __discovery_layout.state_host }}"
      register: __motley_gate

    - name: Run the gates' jobs, with the nodes reserved against other work
      motley.cluster.scheduler:
        only: "{{ __motley_only }}"
        run: "{{ __motley_gate.run }}"
        fence: "{{ __motley_fence }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_scheduler

    - name: Record the verdicts
      motley.cluster.holds:
        step: settle
        fence: "{{ __motley_fence }}"
      delegate_to: "{{ __discovery_layout.state_host }}"
      register: __motley_step

    - name: Resume the nodes that passed, and hold the others
      motley.cluster.scheduler:
        only: "{{ __motley_only }}"
        resume: "{{ __motley_step.resume }}"
        hold: "{{ __motley_step.hold }}"
        fence: "{{ __motley_fence }}"
      delegate_to: "{{ __discovery_layout.controller }}"
      register: __motley_scheduler

    - name: Record the nodes that are in service
      motley.cluster.holds:
        step: finish
        fence: "{{ __motley_fence }}"
      delegate_to: "{{ __discovery_layout.state_host }}"
      when: __motley_step.passed | length > 0

- name: Fail on a node that did not pass
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ __motley_step.kept[inventory_hostname] }}."
  when: inventory_hostname in __motley_step.kept
