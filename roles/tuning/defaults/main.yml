---
tuning_enabled: true
tuning_socket_buffers: 16MiB
tuning_memlock: true
tuning_cpu_governor:
tuning_huge_pages:
tuning_transparent_huge_pages:
tuning_sysctls:
