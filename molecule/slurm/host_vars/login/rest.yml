---
slurmrestd_enabled: true
