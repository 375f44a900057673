---
galaxy_info:
  author: The Motley maintainers
  description: Install a kubelet and join it to a cluster, or adopt one that has joined
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
