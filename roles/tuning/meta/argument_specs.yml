---
argument_specs:
  main:
    short_description: Set socket buffers, locked memory, the CPU governor and huge pages
    description:
      - Each setting takes effect at once and at every boot. Where C(/proc/sys) is read-only, the
        defaults do nothing and anything else is refused.
    options:
      tuning_enabled:
        description: Set to false to leave the host as it is.
        type: bool
        default: true
      tuning_socket_buffers:
        description: The least for the ceiling of a socket's buffers, or false. A larger one stays.
        type: raw
        default: 16MiB
      tuning_memlock:
        description: Let jobs and logins lock any amount of memory.
        type: bool
        default: true
      tuning_cpu_governor:
        description: The governor of every CPU, such as C(performance).
        type: str
      tuning_huge_pages:
        description: How many huge pages to reserve, by their size, such as C(2MiB) or C(1GiB).
        type: dict
      tuning_transparent_huge_pages:
        description: C(always), C(madvise) or C(never).
        type: str
      tuning_sysctls:
        description: More kernel settings, by name. These are set exactly, even to a lower value.
        type: dict
