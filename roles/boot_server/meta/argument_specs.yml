---
argument_specs:
  main:
    short_description: Boot diskless nodes with dnsmasq, iPXE and nginx
    description:
      - It serves the hosts of the group C(diskless), and reads their C(motley_boot_*) variables and C(kernel_args).
      - It also tells them C(node_agent_authorized_keys), C(node_agent_require_tpm) and C(node_agent_interval).
    options:
      boot_server_enabled:
        description: V(false) stops this server and takes it out of the nodes' lists.
        type: raw
        default: true
      boot_server_interface:
        description: The one interface on which the server answers. It must be set.
        type: raw
      boot_server_advertise:
        description: What IPv6 router advertisements say. V(prefix) names the subnet, V(router) also offers the server as default router, V(none) sends none.
        type: raw
        default: prefix
      boot_server_ram_dir:
        description: A directory on a tmpfs, from which the images are served.
        type: raw
        default: /run/motley-boot
      boot_server_loaders:
        description: Paths on the server of iPXE builds to serve in place of the distribution's, by V(bios), V(x86_64) and V(aarch64).
        type: raw
        default: {}
      boot_server_port:
        description: The HTTP port, the same on every server.
        type: raw
        default: 8069
      boot_server_subnets:
        description: The nodes' subnets, each alone or as a mapping of C(subnet) and C(gateway). By default those of the interface.
        type: raw
        default: []
      boot_server_dynamic_ranges:
        description: Ranges or subnets that another DHCP server hands out, in which no node's address may lie.
        type: raw
        default: []
      boot_server_dns:
        description: The addresses of the nodes' name servers.
        type: raw
        default: []
      boot_server_search:
        description: The nodes' search domains.
        type: raw
        default: []
      boot_server_jitter:
        description: The time over which the nodes' downloads are spread. V(auto) is 5 s for each full 100 nodes, up to 5 minutes.
        type: raw
        default: auto
      boot_server_console:
        description: A node's kernel consoles, unless its C(kernel_args) name one. It may differ between nodes.
        type: raw
        default: [tty0, "ttyS0,115200"]
