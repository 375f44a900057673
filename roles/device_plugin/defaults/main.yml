---
device_plugin_enabled: true
device_plugin_images: {}
device_plugin_resources: {}
device_plugin_mig_strategy: mixed
device_plugin_time_slices: 1
device_plugin_runtime_class:
device_plugin_pull_secret:
device_plugin_args: {}
device_plugin_env: {}
