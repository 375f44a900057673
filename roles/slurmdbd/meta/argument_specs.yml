---
argument_specs:
  main:
    short_description: Run slurmdbd, with MariaDB or an external database
    description:
      - Serves the group C(slurm_database), and needs munge running there. A storage variable that
        is unset keeps the value in the host's C(slurmdbd.conf).
      - C(slurmdbd_storage_password) is the database's password; keep it in a vault. For a local
        database one is generated. It is not listed below, since Ansible's own check of a role's
        variables would print it.
    options:
      slurmdbd_port:
        description: Where slurmdbd listens; by default 6819.
        type: raw
      slurmdbd_storage_host:
        description: The database's server. With the first value, C(localhost), Motley runs MariaDB.
        type: str
      slurmdbd_storage_port:
        description: An external server's port; at first 3306.
        type: raw
      slurmdbd_storage_name:
        description: The database; at first C(slurm_acct_db).
        type: str
      slurmdbd_storage_user:
        description: The database's user; at first C(slurm).
        type: str
      slurmdbd_adopted_files:
        description: Each host's own C(slurmdbd.conf), as C(adopt) writes it, to edit in place.
        type: dict
      slurmdbd_settings:
        description:
          - Keys for C(slurmdbd.conf), in any case, laid over Motley's. V(null) removes one.
        type: dict
        default: {}
      slurmdbd_mariadb_settings:
        description: The same for the local MariaDB's options.
        type: dict
        default: {}
      slurmdbd_packages:
        description: What to install on a host that lacks slurmdbd or sacctmgr, if not the usual.
        type: list
        elements: str
        default: []
      slurmdbd_timeout:
        description:
          - How long a version of slurmdbd may take to start for the first time, when it converts
            the database; by default C(1h).
        type: str
      slurmdbd_switch_database:
        description: Use another database than the one that holds the cluster's history.
        type: bool
        default: false
