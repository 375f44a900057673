---
# Apply what __motley_step.work asks of each node, run the gates, and leave in that variable what
# comes next: a restore, for each node that failed.
# No node may drop out of the play, since the ledger must learn what became of it.
- name: Stop the workers' device plugins
  motley.cluster.workers:
    step: withdraw
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  when: __motley_step.workers

- name: Boot the diskless nodes' images
  ansible.builtin.include_tasks: switch.yml
  when: inventory_hostname in __motley_step.images

- name: Change the node
  ignore_unreachable: true
  block:
    - name: Forget an earlier attempt's error
      ansible.builtin.set_fact:
        __motley_error: ""

    - name: Give up on a node that did not come up in its image
      ansible.builtin.fail:
        msg: "{{ __motley_switch.errors[inventory_hostname] }}"
      when: inventory_hostname in __motley_step.images and inventory_hostname in __motley_switch.errors

    - name: Install the program that runs the gates
      motley.cluster.node_program:
        expected: "{{ __motley_step.work[inventory_hostname].expected }}"
        fence: "{{ __motley_rollout.fence }}"

    - name: Apply the release
      ansible.builtin.import_role:
        name: motley.cluster.release
        tasks_from: apply
      vars:
        __release_work: "{{ __motley_step.work[inventory_hostname].apply }}"
        __motley_fence: "{{ __motley_rollout.fence }}"
      when: __motley_step.work[inventory_hostname].apply is not none

    - name: Move Slurm
      motley.cluster.slurm_version:
        step: move
        version: "{{ __motley_step.work[inventory_hostname].apply.slurm.version }}"
        fence: "{{ __motley_rollout.fence }}"
      when:
        - (__motley_step.work[inventory_hostname].apply or {}).slurm.version is defined
        - inventory_hostname not in __motley_step.images

    - name: Keep a diskless node's configuration for its next boot
      ansible.builtin.import_role:
        name: motley.cluster.node_agent
        tasks_from: apply
  rescue:
    - name: Keep the error for the verdict
      ansible.builtin.set_fact:
        __motley_error: "{{ ansible_failed_result.msg | default('no reason was given', true) }}"

- name: Discover the node again
  motley.cluster.survey:
  ignore_unreachable: true
  ignore_errors: true
  register: __discovery_result

- name: Start the release's device plugins, and read what the kubelets count
  ansible.builtin.include_tasks: offer.yml
  when: __motley_step.workers

- name: Run the discovery gate
  motley.cluster.rollout:
    step: judge
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_gate

# Only now: on a node that lacks a device, slurmd would exit, or Slurm would drain it for good.
- name: Restart slurmd on the new stack
  motley.cluster.slurm_daemon:
    daemon: slurmd
    directory: "{{ slurm_config_dir | default(omit) }}"
    node: "{{ __motley_step.work[inventory_hostname].node }}"
    restart: true
    fence: "{{ __motley_rollout.fence }}"
  when:
    - inventory_hostname in __motley_gate.hosts and 'kubernetes_worker' not in group_names
    - __motley_step.work[inventory_hostname].apply is not none
  ignore_unreachable: true
  ignore_errors: true
  register: __motley_slurmd

- name: Run the gates' jobs, with the nodes reserved against other work
  motley.cluster.scheduler:
    run: "{{ __motley_gate.run }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Record the verdicts
  motley.cluster.rollout:
    step: settle
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __motley_step

- name: Resume the nodes that are done, and hold the others
  motley.cluster.scheduler:
    resume: "{{ __motley_step.resume }}"
    drain: "{{ __motley_step.drain }}"
    hold: "{{ __motley_step.hold | default({}) }}"
    labels: "{{ __motley_step.labels }}"
    managed: "{{ __motley_step.managed }}"
    fence: "{{ __motley_rollout.fence }}"
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  register: __motley_scheduler

- name: Record the nodes that are back
  motley.cluster.rollout:
    step: finish
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  when: __motley_step.resume | length > 0

- name: Go on with the nodes that have more to do
  ansible.builtin.include_tasks: change.yml
  when: inventory_hostname in __motley_step.work
