---
galaxy_info:
  author: The Motley maintainers
  description: Give every host the same users and groups
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
