---
slurmrestd_enabled: false
slurmrestd_listen: 127.0.0.1:6820
slurmrestd_options: []
slurmrestd_environment: {}
slurmrestd_packages: []
