---
- name: Fetch the cluster's JWT key
  motley.cluster.jwt_key:
    step: fetch
  delegate_to: "{{ __jwt_plan.source }}"
  run_once: true
  no_log: true
  failed_when: false
  register: __jwt_secret

- name: Show the error that no_log would hide
  ansible.builtin.fail:
    msg: "{{ __jwt_secret.msg }}"
  run_once: true
  when: __jwt_secret.jwt is not defined

# One at a time, since a host whose key is replaced restarts its daemons.
- name: Install the JWT key
  motley.cluster.jwt_key:
    step: install
    owner: "{{ __jwt_plan.owner }}"
    uid: "{{ __jwt_plan.uid }}"
    fence: "{{ __motley_fence | default(omit) }}"
  throttle: 1
