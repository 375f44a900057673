---
argument_specs:
  main:
    short_description: Install a kubelet and join it to a cluster, or adopt one that has joined
    description:
      - kubectl runs on the first host of the group C(kubernetes_control).
      - On a node that has joined, a changed version or setting waits for C(upgrade).
    options:
      kubelet_manage:
        description: >-
          Set to false to leave the kubelet to its owner, such as Kubespray.
        type: bool
        default: true
      kubelet_version:
        description: >-
          The version for a node that has no kubelet, where the release names none. By default the
          API server's.
        type: raw
      kubelet_node_name:
        description: >-
          The Node's name. By default the one that it has joined under, else the hostname.
        type: raw
      kubelet_node_ip:
        description: >-
          The address that a joining node registers, or one of each family.
        type: raw
      kubelet_api_server:
        description: >-
          The API server's address for a joining node. By default the one that the cluster
          publishes.
        type: str
      kubelet_token:
        description: >-
          A bootstrap token to join with. By default Motley makes one for each node, and deletes it
          afterwards.
        type: raw
        no_log: true
      kubelet_join_timeout:
        description: >-
          How long to wait for a started kubelet to answer, and again for its Node.
        type: raw
        default: 5m
      kubelet_cpu_manager_policy:
        description: >-
          C(none) or C(static).
        type: str
      kubelet_topology_manager_policy:
        description: >-
          C(none), C(best-effort), C(restricted) or C(single-numa-node).
        type: str
      kubelet_topology_manager_scope:
        description: >-
          C(container) or C(pod).
        type: str
      kubelet_reserved_cpus:
        description: >-
          The CPUs to keep for the system, such as C(0-1,64-65).
        type: raw
      kubelet_system_reserved:
        description: >-
          What to keep for the system, by C(cpu), C(memory), C(ephemeral-storage) and C(pid).
        type: dict
      kubelet_kube_reserved:
        description: >-
          The same, for the kubelet and the runtime.
        type: dict
      kubelet_max_pods:
        description: >-
          The most pods that the node takes.
        type: raw
      kubelet_keep_swap:
        description: >-
          Leave swap on, and let the kubelet start with it.
        type: bool
        default: false
      kubelet_config:
        description: >-
          Any other fields of a KubeletConfiguration.
        type: dict
      kubelet_replace:
        description: >-
          Change and restart a kubelet that has joined; drain the node first. The playbooks ignore
          this; there, C(upgrade) drains the node.
        type: bool
        default: false
