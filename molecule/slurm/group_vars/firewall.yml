---
firewall_enabled: true
firewall_management_subnets: [10.77.0.0/25, "fd77:0:0:1::/64"]
