---
- name: Install and configure containerd
  motley.cluster.container_runtime:
    replace: "{{ __container_runtime_replace }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: >-
    __discovery_result.survey.container_runtime.applies
    or (__container_runtime_alone is defined and container_runtime_manage | bool)
  register: __container_runtime_result
