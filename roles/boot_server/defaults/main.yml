---
boot_server_enabled: true
boot_server_interface:
boot_server_advertise: prefix
boot_server_ram_dir: /run/motley-boot
boot_server_loaders: {}
boot_server_port: 8069
boot_server_subnets: []
boot_server_dynamic_ranges: []
boot_server_dns: []
boot_server_search: []
boot_server_jitter: auto
boot_server_console: [tty0, "ttyS0,115200"]
