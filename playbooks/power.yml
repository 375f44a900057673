---
# No node is visited, since it may be off.
- name: Control the power
  hosts: all
  gather_facts: false
  become: true
  run_once: true
  tasks:
    - name: Work the BMCs
      motley.cluster.power:
      register: __motley_power

    - name: Say what they show
      ansible.builtin.debug:
        msg: "{{ __motley_power.lines }}"

    - name: Pass the outcome on to a workflow
      ansible.builtin.set_stats:
        data:
          motley_power: "{{ __motley_power.outcome }}"
        aggregate: false

    - name: Fail if a host was not served
      ansible.builtin.fail:
        msg: "{{ __motley_power.error }}"
      when: __motley_power.error | length > 0
