---
galaxy_info:
  author: The Motley maintainers
  description: Serve and mount NFS, attach NVMe over Fabrics, and keep a local cache
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
