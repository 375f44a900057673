---
galaxy_info:
  author: The Motley maintainers
  description: Build the images that diskless nodes boot
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
