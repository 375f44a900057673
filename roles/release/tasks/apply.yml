---
- name: Pin the release's packages
  motley.cluster.packages:
    name: release
    pinned: "{{ __release_work.packages }}"
    restored: "{{ __release_work.restored }}"
    fence: "{{ __motley_fence }}"

- name: Boot the kernel, if the drivers depend on that
  ansible.builtin.import_role:
    name: motley.cluster.kernel
    tasks_from: apply
  vars:
    __kernel_wanted: "{{ __release_work.kernel }}"
    __kernel_early: true
  when: __discovery_result.survey.kernel.loader is not none

- name: Install the drivers
  ansible.builtin.import_tasks: drivers.yml

- name: Flash the firmware
  ansible.builtin.import_role:
    name: motley.cluster.firmware
    tasks_from: apply
  vars:
    __firmware_wanted: "{{ __release_work.firmware }}"
    __firmware_replace: "{{ __release_work.replace }}"

- name: Set the kernel, and reboot if that is needed and allowed
  ansible.builtin.import_role:
    name: motley.cluster.kernel
    tasks_from: apply
  vars:
    __kernel_wanted: "{{ __release_work.kernel }}"
    __kernel_early: false
  when: __discovery_result.survey.kernel.loader is not none

- name: Finish what waited for the reboot
  ansible.builtin.include_tasks: drivers.yml
  when: __kernel_result.rebooted | default(false)

# Last: a node is not rebooted outside a rollout once its kubelet runs.
- name: Configure the kubelet
  ansible.builtin.import_role:
    name: motley.cluster.kubelet
    tasks_from: apply
  vars:
    __kubelet_wanted: "{{ __release_work.kubelet }}"
    __kubelet_replace: "{{ __release_work.replace }}"
