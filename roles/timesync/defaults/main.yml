---
timesync_enabled: auto
timesync_servers: []
timesync_pools: []
timesync_serve:
timesync_allow: []
timesync_max_offset: 100ms
timesync_wait: 60s
timesync_step_under_jobs: false
timesync_hardware_timestamps: true
timesync_ptp:
timesync_ptp_interface:
timesync_ptp_settings: {}
timesync_extra_lines: []
