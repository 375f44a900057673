---
slurm_accounts_tree: {}
slurm_accounts_users: {}
slurm_accounts_qos: {}
