---
kubelet_manage: true
kubelet_version:
kubelet_node_name:
kubelet_node_ip:
kubelet_api_server:
kubelet_token:
kubelet_join_timeout: 5m
kubelet_cpu_manager_policy:
kubelet_topology_manager_policy:
kubelet_topology_manager_scope:
kubelet_reserved_cpus:
kubelet_system_reserved:
kubelet_kube_reserved:
kubelet_max_pods:
kubelet_keep_swap: false
kubelet_config:
kubelet_replace: false
