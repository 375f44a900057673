---
argument_specs:
  main:
    short_description: Give slurmctld and slurmdbd the cluster's JWT key
    description:
      - With no key supplied, the cluster's own is adopted, or one is made.
      - The roles C(slurmdbd) and C(slurm), which come after it, have the daemons load the key.
    options:
      jwt_enabled:
        description: Have Slurm take tokens. By default it does if a key is given or a host runs slurmrestd.
        type: raw
      jwt_key:
        description: The HS256 key in base64, from a vault.
        # With no_log, ansible-core 2.15 refuses a !vault value. A raw one is never printed.
        type: raw
      jwt_key_file:
        description: A key file on the Ansible controller, which may be vaulted.
        type: str
