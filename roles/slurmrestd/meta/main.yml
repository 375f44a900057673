---
galaxy_info:
  author: The Motley maintainers
  description: Run Slurm's REST daemon
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
