---
- name: Draw the keys, or find those of the unfinished rotation
  motley.cluster.key_rotation:
    step: draw
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  no_log: true
  failed_when: false
  register: __jwt_secret

- name: Show the error that no_log would hide
  ansible.builtin.fail:
    msg: "{{ __jwt_secret.msg }}"
  run_once: true
  when: __jwt_secret.rotation is not defined

- name: Stage the munge key
  motley.cluster.key_rotation:
    step: stage
  when: inventory_hostname in __motley_keys.hosts

- name: Drain the nodes that will miss the switch
  motley.cluster.key_rotation:
    step: guard
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __jwt_secret.rotation.pause

- name: Stop the backup controllers
  motley.cluster.key_rotation:
    step: stop
  when: __jwt_secret.rotation.pause and inventory_hostname in __motley_keys.backups

- name: Hold the jobs' steps
  motley.cluster.key_rotation:
    step: hold
  when: __jwt_secret.rotation.pause and inventory_hostname in __motley_keys.nodes

- name: Stop the first controller
  motley.cluster.key_rotation:
    step: stop
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __jwt_secret.rotation.pause

- name: Switch munged to the staged key
  motley.cluster.key_rotation:
    step: switch
  when: inventory_hostname in __motley_keys.hosts

# A slurmctld that ran now would lose the jobs of a node with the old key.
- name: Check that every busy node has switched
  motley.cluster.key_rotation:
    step: guard
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true
  when: __jwt_secret.rotation.pause

- name: Switch the JWT key
  motley.cluster.jwt_key:
    step: install
    owner: "{{ __motley_keys.owner }}"
    uid: "{{ __motley_keys.uid }}"
    fence: "{{ __motley_keys.fence }}"
  when: inventory_hostname in __motley_keys.holders
  throttle: 1

- name: Stop if the first controller has dropped out
  ansible.builtin.fail:
    msg: "{{ __discovery_layout.controller }} failed. Put it right, and run rotate_keys again."
  run_once: true
  when: __discovery_layout.controller not in ansible_play_batch

- name: Start the first controller
  motley.cluster.key_rotation:
    step: start
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true

- name: Release the jobs' steps
  motley.cluster.key_rotation:
    step: release
  when: __jwt_secret.rotation.pause and inventory_hostname in __motley_keys.nodes

- name: Start the backup controllers
  motley.cluster.key_rotation:
    step: start
  when: inventory_hostname in __motley_keys.backups

- name: Resume the nodes that have caught up
  motley.cluster.key_rotation:
    step: reopen
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true

- name: Give back the lock
  motley.cluster.key_rotation:
    step: close
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true

# Last, since a run that finds this note finishes the rotation instead of beginning another.
- name: End the rotation
  motley.cluster.key_rotation:
    step: finish
  delegate_to: "{{ __discovery_layout.controller }}"
  run_once: true

- name: Note in the ledger what only the first controller has
  motley.cluster.recovery:
    step: keep
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
