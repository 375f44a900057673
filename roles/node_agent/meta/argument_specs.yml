---
argument_specs:
  main:
    short_description: Keep a diskless node's configuration across its reboots
    description:
      - Packs what a node differs by from its image, seals that with its TPM, and gives it to the
        boot servers. The node restores it at each boot.
      - Motley's playbooks do so themselves. End your own with this role.
      - The agent itself is in every image. On a host with a disk the role does nothing.
    options:
      node_agent_interval:
        description: The time between a node's check-ins. A node learns it when it boots.
        type: raw
        default: 30s
      node_agent_require_tpm:
        description: Refuse a node that has no TPM 2.0. With false, such a node's secrets lie
          unsealed on the boot servers, and cross the network so.
        type: raw
        default: true
      node_agent_keep:
        description: Files and directories to keep, beside C(/etc), C(/usr/local) and
          C(/var/lib/motley).
        type: raw
        default: []
