---
- name: Check the inventory
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: layout

- name: Refuse a host that is no worker
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} is not in the group kubernetes_worker. Add it, or leave it out of
      this play.
  when: "'kubernetes_worker' not in group_names"

- name: Survey the workers
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: workers

- name: Refuse a worker that has yet to join
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} has not joined the cluster. Run 'site', or the role kubelet, first."
  when: __discovery_result.survey.kubelet.applies and not __discovery_result.survey.kubelet.joined

- name: Check the releases
  ansible.builtin.import_role:
    name: motley.cluster.release
    tasks_from: check

# Without a record, the next change of a variable would replace a plugin under running pods.
- name: Record hardware and release in the ledger
  motley.cluster.release_plan:
    record: true
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true

- name: Keep the device plugins, labels and taints
  motley.cluster.workers:
    step: publish
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
