---
slurm_settings: {}
slurm_cgroup_settings: {}
slurm_partitions: {}
slurm_partition_settings: {}
slurm_default_partition:
slurm_extra_lines: []
slurm_prologs: {}
slurm_epilogs: {}
slurm_configless:
slurm_power_saving:
slurm_power_saving_idle:
slurm_power_saving_warm:
slurm_power_saving_warm_by: {}
slurm_power_saving_wake_rate:
slurm_power_saving_resume_timeout:
slurm_power_saving_suspend_timeout:
slurm_pmix: false
slurm_pam_adopt: false
slurm_pam_exempt_users: []
slurm_pam_exempt_groups: [hpc-admin, sudo, wheel]
slurm_logrotate: true
slurm_forget:
slurm_overwrite_config: false
slurm_risk_jobs: false
slurm_config_dir: /etc/slurm
slurm_controller_packages:
slurm_compute_packages:
slurm_login_packages:
