---
argument_specs:
  main:
    short_description: Find out what each node is, and record it
    description:
      - Sets the fact C(motley_hardware), and keeps each node's record in the ledger.
      - Writes nothing but the ledger, and needs root only on the state host and for its copy.
    options:
      motley_pool:
        description: The operator's name for a set of nodes. It becomes a Slurm partition.
        type: raw
      motley_accelerators:
        description:
          - More rows for the table of cards, as the option C(accelerators) of
            M(motley.cluster.hardware_facts) takes them.
        type: raw
      motley_state_host:
        description: The host that keeps the ledger; by default the first controller.
        type: str
      motley_ledger_path:
        description: The ledger's file there; by default C(/var/lib/motley/ledger.db).
        type: str
      motley_ledger_copy_host:
        description:
          - The host that keeps the ledger's copy, or several to try in turn; V(false) for none.
          - By default another controller, or else a database host, a login host or a node.
        type: raw
      motley_new_ledger:
        description: Begin a ledger although hosts have seen one. Pass it with C(-e) for one run.
        type: bool
      motley_accept_hardware:
        description:
          - Hosts whose records are replaced by what they are now, as a list or like C(gpu[1-4]).
          - Pass it with C(-e) for one run. Left in the inventory, it would hide every change.
        type: raw
      motley_accept_loss:
        description: Those of them that may serve without a device that they have lost.
        type: raw
