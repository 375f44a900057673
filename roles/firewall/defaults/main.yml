---
firewall_enabled: false
firewall_management_subnets: []
firewall_fabric_subnets: []
firewall_monitoring_subnets: []
firewall_ssh_subnets: [any]
firewall_ssh_ports: []
firewall_service_subnets: {}
firewall_telemetry_ports: [9100, 9273, 9290, 9400]
firewall_rules: []
firewall_policy: accept
firewall_undo_after: 1m
