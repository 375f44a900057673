---
galaxy_info:
  author: The Motley maintainers
  description: Set up InfiniBand and RoCE, and prove the fabric
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
