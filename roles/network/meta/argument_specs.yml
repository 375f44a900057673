---
argument_specs:
  main:
    short_description: Configure bonds, VLANs, addresses, routes and jumbo frames
    description:
      - Only the interfaces named are touched. A change that cuts off SSH undoes itself.
      - Each run proves that LACP has a partner, and that jumbo frames reach other hosts.
    options:
      network_interfaces:
        description:
          - A mapping from each interface's name to its C(addresses), C(dhcp), C(gateway),
            C(routes), C(dns), C(mtu), C(peers) and C(type).
          - A bond has C(ports), C(mode), C(lacp_rate) and C(hash_policy). A VLAN has C(parent) and
            C(id), or a name such as V(bond0.40).
          - Unset, the role does nothing. An interface that is taken out of it is removed.
        type: raw
      network_backend:
        description:
          - V(auto), V(networkd), V(netplan), V(networkmanager) or V(ifupdown).
        type: raw
        default: auto
      network_undo_after:
        description:
          - How long a change waits for a new SSH connection before it undoes itself.
        type: raw
        default: 2m
