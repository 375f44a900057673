---
# In two steps, or the clients could fill every fork while they wait for their server.
- name: Run chrony on the time servers
  motley.cluster.timesync:
    fence: "{{ __motley_fence | default(omit) }}"
  when:
    - __discovery_result.survey.timesync.applies
    - __discovery_result.survey.timesync.serves and not __discovery_result.survey.timesync.wanted.follows
  register: __timesync_server

- name: Run chrony on the other hosts
  motley.cluster.timesync:
    fence: "{{ __motley_fence | default(omit) }}"
  when:
    - __discovery_result.survey.timesync.applies
    - not (__discovery_result.survey.timesync.serves and not __discovery_result.survey.timesync.wanted.follows)
