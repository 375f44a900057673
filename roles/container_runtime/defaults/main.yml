---
container_runtime_manage: true
container_runtime_source:
container_runtime_sandbox_image:
container_runtime_mirrors:
container_runtime_nvidia: true
container_runtime_amd: true
container_runtime_replace: false
