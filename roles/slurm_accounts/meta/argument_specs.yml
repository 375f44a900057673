---
argument_specs:
  main:
    short_description: Declare Slurm's accounts, users and QOS
    description:
      - Works on the first controller, and needs slurmdbd and slurmctld running. Limits have
        sacctmgr's names, in any case and with or without underscores.
    options:
      slurm_accounts_tree:
        description:
          - Accounts by name, each with any of C(parent), C(description), C(organization),
            C(fairshare), C(qos), C(default_qos) and an association's limits.
        type: dict
        default: {}
      slurm_accounts_users:
        description:
          - Users by login name, each with C(accounts) and any of C(default_account),
            C(admin_level), C(fairshare), C(qos), C(default_qos) and an association's limits.
        type: dict
        default: {}
      slurm_accounts_qos:
        description: QOS by name, each with its C(priority), C(flags) and limits.
        type: dict
        default: {}
