---
- name: Install, join and hold the kubelet
  motley.cluster.kubelet:
    wanted: "{{ __kubelet_wanted }}"
    replace: "{{ __kubelet_replace }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: >-
    __discovery_result.survey.kubelet.applies
    or (__kubelet_alone is defined and kubelet_manage | bool)
  register: __kubelet_result
