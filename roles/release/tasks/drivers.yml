---
# First, so that no vendor's driver takes a card that is meant for it.
- name: Hand devices to vfio-pci
  ansible.builtin.import_role:
    name: motley.cluster.vfio
    tasks_from: apply
  vars:
    __vfio_replace: "{{ __release_work.replace }}"
  # A rollout does not write gres.conf, so a node would not come back with other cards.
  when: __motley_rollout is not defined

- name: Install NVIDIA's stack
  ansible.builtin.import_role:
    name: motley.cluster.nvidia
    tasks_from: apply
  vars:
    __nvidia_wanted: "{{ __release_work.nvidia }}"
    __nvidia_replace: "{{ __release_work.replace }}"

- name: Install AMD's stack
  ansible.builtin.import_role:
    name: motley.cluster.amdgpu
    tasks_from: apply
  vars:
    __amdgpu_wanted: "{{ __release_work.amdgpu }}"
    __amdgpu_replace: "{{ __release_work.replace }}"

- name: Install Intel's stack
  ansible.builtin.import_role:
    name: motley.cluster.intel_gpu
    tasks_from: apply
  vars:
    __intel_gpu_wanted: "{{ __release_work.intel_gpu }}"
    __intel_gpu_replace: "{{ __release_work.replace }}"

- name: Install the FPGAs' stack
  ansible.builtin.import_role:
    name: motley.cluster.fpga
    tasks_from: apply
  vars:
    __fpga_wanted: "{{ __release_work.fpga }}"
    __fpga_replace: "{{ __release_work.replace }}"

- name: Install the toolchain
  ansible.builtin.import_role:
    name: motley.cluster.toolchain
    tasks_from: apply
  vars:
    __toolchain_wanted: "{{ __release_work.toolchain }}"

# After the drivers, whose files it hands to containers.
- name: Configure the container runtime
  ansible.builtin.import_role:
    name: motley.cluster.container_runtime
    tasks_from: apply
  vars:
    __container_runtime_wanted: "{{ __release_work.container_runtime }}"
    __container_runtime_replace: "{{ __release_work.replace }}"
