---
galaxy_info:
  author: The Motley maintainers
  description: Install containerd and configure it for a kubelet and its GPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
