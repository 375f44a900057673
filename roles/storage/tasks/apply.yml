---
# A task of its own, so that every server is ready before its first client.
- name: Export directories
  motley.cluster.storage:
    stage: serve
    wanted: "{{ __discovery_result.survey.storage.wanted }}"
    mirrors: "{{ motley_mirrors | default(omit) }}"
    proxy: "{{ motley_proxy | default(omit) }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: "'serve' in __discovery_result.survey.storage.stages"

- name: Attach targets, mount exports and make the cache
  motley.cluster.storage:
    stage: use
    wanted: "{{ __discovery_result.survey.storage.wanted }}"
    mirrors: "{{ motley_mirrors | default(omit) }}"
    proxy: "{{ motley_proxy | default(omit) }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: "'use' in __discovery_result.survey.storage.stages"
