---
- name: Run or stop slurmrestd
  motley.cluster.slurmrestd:
    fence: "{{ __motley_fence | default(omit) }}"
  when: __discovery_result.survey.slurmrestd.applies
