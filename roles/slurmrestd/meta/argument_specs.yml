---
argument_specs:
  main:
    short_description: Run Slurm's REST daemon
    description:
      - It runs as the account C(slurmrestd), and takes only tokens.
      - The roles C(jwt) and C(slurm) come first.
    options:
      slurmrestd_enabled:
        description: Run it on this host. Turned off again, it is stopped.
        type: bool
        default: false
      slurmrestd_listen:
        description: One C(HOST:PORT). From Slurm 25.05, C(https://) before it requires TLS.
        type: str
        default: 127.0.0.1:6820
      slurmrestd_options:
        description: More of its command line, such as C(-t 8).
        type: list
        elements: str
        default: []
      slurmrestd_environment:
        description: Its environment, such as C(SLURMRESTD_DEBUG). Every user of the host can read it.
        type: dict
        default: {}
      slurmrestd_packages:
        description: What to install. By default the distribution's, where there is no slurmrestd.
        type: list
        elements: str
        default: []
