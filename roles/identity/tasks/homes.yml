---
# A step of its own, so that it can wait until /home is mounted.
- name: Make the listed users' homes and SSH keys
  motley.cluster.identity:
    step: homes
    fence: "{{ __motley_fence | default(omit) }}"
  when: __discovery_result.survey.identity.homes
