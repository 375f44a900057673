---
galaxy_info:
  author: The Motley maintainers
  description: Give slurmctld and slurmdbd the cluster's JWT key
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
