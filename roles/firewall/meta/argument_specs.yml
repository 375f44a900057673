---
argument_specs:
  main:
    short_description: Open the cluster's ports only to the subnets that need them
    description:
      - It uses an nftables table of its own, or firewalld where that runs.
      - A change that cuts off SSH undoes itself.
    options:
      firewall_enabled:
        description:
          - Turns the role on. Turning it off again removes Motley's rules.
        type: raw
        default: false
      firewall_management_subnets:
        description:
          - The IPv4 and IPv6 subnets of the cluster's hosts. Required.
        type: raw
        default: []
      firewall_fabric_subnets:
        description:
          - Other subnets on which jobs talk to each other, such as that of IPoIB.
        type: raw
        default: []
      firewall_monitoring_subnets:
        description:
          - Who may reach the telemetry ports. By default the hosts of the group C(monitoring),
            or without one the management subnets.
        type: raw
        default: []
      firewall_ssh_subnets:
        description:
          - Who may reach SSH.
        type: raw
        default: [any]
      firewall_ssh_ports:
        description:
          - By default, those of sshd's configuration.
        type: raw
        default: []
      firewall_service_subnets:
        description:
          - Replaces the subnets for any of C(slurmctld), C(slurmd), C(srun), C(slurmdbd),
            C(mariadb), C(slurmrestd), C(nfs), C(ntp), C(ptp), C(dhcp), C(tftp) and C(images).
        type: raw
        default: {}
      firewall_telemetry_ports:
        description:
          - The exporters' TCP ports.
        type: raw
        default: [9100, 9273, 9290, 9400]
      firewall_rules:
        description:
          - The site's own, which come first. Each has C(ports), C(from) or both, and may have
            C(protocol) and C(action).
        type: raw
        default: []
      firewall_policy:
        description:
          - V(accept), V(drop) or V(reject), for what no rule matches.
        type: raw
        default: accept
      firewall_undo_after:
        description:
          - How long a change waits for a new SSH connection before it undoes itself.
        type: raw
        default: 1m
