---
# A light node shares the host's memory and disk.
slurmdbd_mariadb_settings: {innodb_buffer_pool_size: 128M, innodb_log_file_size: 32M}
slurm_accounts_qos:
  small:
    priority: 10
    flags: [DenyOnLimit]
    max_wall: 2h
    max_tres_per_user: {gpu: 1, mem: 1536M}
slurm_accounts_tree:
  science: {description: "All of the lab's Science", fairshare: 100}
  research:
    parent: science
    fairshare: 60
    qos: [normal, small]
    grp_tres: {"gpu:a100": 4}
slurm_accounts_users:
  root: research
  ada: research
  grace: {accounts: [research], max_jobs: 20}
