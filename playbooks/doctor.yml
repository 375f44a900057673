---
# On every host, so that an inventory without the cluster's groups is a finding too.
- name: Examine the cluster
  hosts: all,localhost
  gather_facts: false
  become: true
  # Otherwise a host without Python 3.9 would be given it.
  check_mode: true
  tasks:
    - name: Check the doctor's variables
      motley.cluster.doctor:
        step: options
      run_once: true
      register: __motley_doctor_options

    - name: Find the nodes that sleep
      motley.cluster.sleepers:
        step: open
      run_once: true
      ignore_errors: true # A bad variable must not stop the doctor.
      register: __motley_sleep

    - name: Gather the evidence
      motley.cluster.doctor:
        step: examine
      when:
        - group_names | intersect(__motley_doctor_options.groups) | length > 0
        - inventory_hostname not in __motley_sleep.asleep | default({})
      timeout: "{{ __motley_doctor_options.limit }}"
      ignore_unreachable: true
      ignore_errors: true
      no_log: true
      register: __motley_doctor_visit

    - name: Report, once for all hosts
      run_once: true
      block:
        - name: Ask the ledger and the schedulers, and write the findings
          motley.cluster.doctor:
            step: report
          register: __motley_doctor

        - name: Pass the summary on to a workflow
          ansible.builtin.set_stats:
            data:
              motley_doctor: "{{ __motley_doctor.stats }}"
            aggregate: false

        - name: Show the findings
          ansible.builtin.debug:
            msg: "{{ __motley_doctor.lines }}"
          failed_when: __motley_doctor.fails
