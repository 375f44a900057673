---
- name: Make a credential
  motley.cluster.munge_credential:
  when: not __munge_unproven | bool
  no_log: true
  register: __munge_credential

- name: Decode every host's credential on the controller
  motley.cluster.munge_proof:
    registered: __munge_credential
  delegate_to: "{{ __munge_judge }}"
  run_once: true
