---
# Only hosts with a change get here. If the first fails, Ansible ends the play for all.
- name: Change the first host's interfaces
  motley.cluster.network:
    interfaces: "{{ __discovery_result.survey.network.wanted.interfaces }}"
    fence: "{{ __motley_fence | default(omit) }}"
  run_once: true
  register: __network_first

- name: Change the other hosts' interfaces
  motley.cluster.network:
    interfaces: "{{ __discovery_result.survey.network.wanted.interfaces }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: inventory_hostname != __network_first.host
