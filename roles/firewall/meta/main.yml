---
galaxy_info:
  author: The Motley maintainers
  description: Open the cluster's ports only to the subnets that need them
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
