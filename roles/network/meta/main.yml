---
galaxy_info:
  author: The Motley maintainers
  description: Bonds, VLANs, addresses, routes and jumbo frames
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
