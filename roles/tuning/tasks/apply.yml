---
- name: Tune the kernel and the limits
  motley.cluster.tuning:
    wanted: "{{ __discovery_result.survey.tuning.wanted }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: __discovery_result.survey.tuning.applies
