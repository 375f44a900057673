---
galaxy_info:
  author: The Motley maintainers
  description: Declare Slurm's accounts, users and QOS
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
