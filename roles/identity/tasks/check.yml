---
- name: Hold the host's accounts against the directory
  motley.cluster.identity:
    step: check
  when: __discovery_result.survey.identity.asks
  any_errors_fatal: true
