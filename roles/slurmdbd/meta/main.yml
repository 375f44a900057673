---
galaxy_info:
  author: The Motley maintainers
  description: Run slurmdbd, with MariaDB or an external database
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
