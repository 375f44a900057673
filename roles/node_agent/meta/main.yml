---
galaxy_info:
  author: The Motley maintainers
  description: Keep a diskless node's configuration across its reboots
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
