---
galaxy_info:
  author: The Motley maintainers
  description: Keep the clocks together with chrony, and measure them
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
