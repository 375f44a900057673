---
argument_specs:
  main:
    short_description: Run each vendor's device plugin on the Kubernetes workers that have its cards
    description:
      - For hosts in C(kubernetes_worker) that have joined. It also keeps their labels and taints.
      - A key of the release's section C(device_plugin) beats the variable.
      - A node keeps the settings that were first recorded for it, until C(upgrade) moves it.
    options:
      device_plugin_enabled:
        description: >-
          False where the plugin is somebody else's, for all vendors or as a mapping by vendor. Its
          resource is still expected.
        type: raw
        default: true
      device_plugin_images:
        description: >-
          Images by vendor, each pinned by digest. NVIDIA, AMD and Intel have a default.
        type: dict
        default: {}
      device_plugin_resources:
        description: >-
          The name that each vendor's plugin advertises, for Xilinx, for vendors that Motley does
          not know, and for somebody else's plugin that uses an unusual one.
        type: dict
        default: {}
      device_plugin_mig_strategy:
        description: >-
          How NVIDIA's plugin names MIG instances, which is C(none), C(single) or C(mixed).
        type: raw
        default: mixed
      device_plugin_time_slices:
        description: >-
          How many pods share an NVIDIA card. Above 1, the resource is C(nvidia.com/gpu.shared).
        type: raw
        default: 1
      device_plugin_runtime_class:
        description: >-
          The RuntimeClass of NVIDIA's plugin and of the pods that use its cards, or C(none), or a
          mapping by vendor. By default C(nvidia).
        type: raw
      device_plugin_pull_secret:
        description: >-
          A Secret in C(motley-system) to pull the images with, for all vendors or by vendor.
        type: raw
      device_plugin_args:
        description: >-
          For each vendor, a list of arguments for its container.
        type: dict
        default: {}
      device_plugin_env:
        description: >-
          For each vendor, a mapping of variables for its container. They are not kept secret.
        type: dict
        default: {}
