---
galaxy_info:
  author: The Motley maintainers
  description: Set socket buffers, locked memory, the CPU governor and huge pages
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
