---
- name: Find Slurm's ports and the firewalls to change
  motley.cluster.firewall_plan:
  run_once: true
  register: __firewall_plan

# A rule that cuts off SSH then costs one host a minute, and not the fleet.
- name: Change the first host's firewall
  motley.cluster.firewall:
    ports: "{{ __firewall_plan.ports }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: inventory_hostname == __firewall_plan.first
  any_errors_fatal: true

- name: Change the other hosts' firewalls
  motley.cluster.firewall:
    ports: "{{ __firewall_plan.ports }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: __firewall_plan.first not in [none, '', inventory_hostname]
