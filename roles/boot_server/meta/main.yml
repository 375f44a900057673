---
galaxy_info:
  author: The Motley maintainers
  description: Boot diskless nodes with dnsmasq, iPXE and nginx
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
