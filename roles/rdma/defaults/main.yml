---
rdma_enabled: auto
rdma_soft_roce: []
rdma_subnet_manager: false
rdma_ipoib: {}
rdma_rate:
rdma_ignored_ports: []
rdma_perftest: auto
rdma_max_latency: 10us
rdma_min_bandwidth:
