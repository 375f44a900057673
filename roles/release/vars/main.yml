---
__release_results:
  - "{{ __vfio_result | default({}) }}"
  - "{{ __nvidia_result | default({}) }}"
  - "{{ __amdgpu_result | default({}) }}"
  - "{{ __intel_gpu_result | default({}) }}"
  - "{{ __fpga_result | default({}) }}"
  - "{{ __toolchain_result | default({}) }}"
  - "{{ __container_runtime_result | default({}) }}"
  - "{{ __kubelet_result | default({}) }}"

__release_driver: >-
  {{ __discovery_result.survey.nvidia.packages | combine(__discovery_result.survey.nvidia.fabric_packages) }}
