---
argument_specs:
  main:
    short_description: Hold each compute node at its recorded release
    description:
      - A new node gets O(motley_release). One that is already in service, and differs from it,
        keeps what it has as the release C(baseline).
      - Holds every host's Slurm packages. A host that has none yet will get the release's
        C(slurm.version).
      - Only the playbook C(upgrade) moves a node to another release.
    options:
      release_as_adopted:
        description:
          - Until a node's first upgrade, only hold the packages that C(adopt) found, and run no
            role for its kernel, drivers or VFIO. Set in the inventory.
        type: bool
      motley_release:
        description: The name of the target release.
        type: raw
      motley_releases:
        description:
          - Releases by name. Each may have C(previous), C(nvidia.driver), C(packages),
            C(slurm.version) and more, and under C(pools) all but Slurm's for one pool.
        type: dict
