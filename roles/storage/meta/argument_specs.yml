---
argument_specs:
  main:
    short_description: Serve and mount NFS, attach NVMe over Fabrics, and keep a local cache
    description:
      - A list that is unset leaves its part of the host alone. An empty one removes Motley's entries.
    options:
      storage_exports:
        description: >-
          What this host serves. Each entry has C(path) and C(clients), which are subnets or
          addresses, and optionally C(options), C(owner), C(group) and C(mode).
        type: raw
      storage_mounts:
        description: >-
          What this host mounts. Each entry has C(path) and C(server), and optionally C(export),
          C(address), C(options), C(required) and C(hide_content).
        type: raw
      storage_nvme_targets:
        description: >-
          What this host attaches. Each entry has C(nqn) and C(address), and optionally C(port) and
          C(transport), which is C(tcp) or C(rdma).
        type: raw
      storage_nvme_host_nqn:
        description: This host's name for its targets. By default the one it has, else a new one.
        type: str
      storage_cache:
        description: >-
          A local directory for models, as a path or as C(path) with any of C(owner), C(group),
          C(mode), C(min_free) and C(max_age).
        type: raw
