---
storage_exports:
storage_mounts:
storage_nvme_targets:
storage_nvme_host_nqn:
storage_cache:
