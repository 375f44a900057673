---
galaxy_info:
  author: The Motley maintainers
  description: Run each vendor's device plugin on the Kubernetes workers that have its cards
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
