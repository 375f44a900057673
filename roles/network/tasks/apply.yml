---
- name: Change the interfaces
  ansible.builtin.include_tasks: change.yml
  when: __discovery_result.survey.network.applies

- name: Prove the bonds and the MTUs
  motley.cluster.network_proof:
    interfaces: "{{ __discovery_result.survey.network.wanted.interfaces }}"
  when: __discovery_result.survey.network.proves
