---
slurmdbd_port:
slurmdbd_storage_host:
slurmdbd_storage_port:
slurmdbd_storage_name:
slurmdbd_storage_user:
slurmdbd_settings: {}
slurmdbd_mariadb_settings: {}
slurmdbd_packages: []
slurmdbd_timeout:
slurmdbd_switch_database: false
