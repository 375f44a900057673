---
argument_specs:
  main:
    short_description: Set up InfiniBand and RoCE, and prove the fabric
    description:
      - It acts on hosts that have an RDMA adapter, or Soft-RoCE.
      - A port is named as V(mlx5_0/1), by its device, or as V(infiniband) or V(ethernet).
    options:
      rdma_enabled:
        description:
          - V(auto) installs the packages if it can, and only warns about ports.
          - V(true) loads the modules, runs the gate, and fails a host for a fault. Soft-RoCE, a
            subnet manager, IPoIB, a rate, a bandwidth or O(rdma_perftest=true) imply it.
          - V(false) leaves the host as it is.
        type: raw
        default: auto
      rdma_soft_roce:
        description: Interfaces that get a Soft-RoCE device.
        type: raw
        default: []
      rdma_subnet_manager:
        description: Run opensm on this host's InfiniBand ports.
        type: raw
        default: false
      rdma_ipoib:
        description:
          - IPoIB interfaces by name, each with C(addresses), and optionally C(mode), C(mtu),
            C(routes) and C(peers).
        type: raw
        default: {}
      rdma_rate:
        description:
          - The least rate of a port, such as V(200Gb/s), or a mapping of ports to rates.
          - A port without one is compared with the same port of hosts that have the same cards.
        type: raw
      rdma_ignored_ports:
        description: Ports that are not cabled, or not used for RDMA.
        type: raw
        default: []
      rdma_perftest:
        description:
          - V(auto) tests a host after the role changed it, until it has passed. V(true) tests it
            in this run, and V(false) never.
        type: raw
        default: auto
      rdma_max_latency:
        description: The median latency above which the gate warns.
        type: raw
        default: 10us
      rdma_min_bandwidth:
        description:
          - The bandwidth below which the gate fails, such as V(180Gb/s), or a mapping of ports to
            bandwidths. Without it, none is measured.
        type: raw
