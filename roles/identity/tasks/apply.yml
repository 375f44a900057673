---
- name: Set up accounts, sudo rules and SSSD
  motley.cluster.identity:
    step: apply
    fence: "{{ __motley_fence | default(omit) }}"
  when: __discovery_result.survey.identity.applies
