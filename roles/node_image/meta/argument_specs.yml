---
argument_specs:
  main:
    short_description: Build the images that diskless nodes boot
    description:
      - The first boot server builds an image for each set of diskless hosts that need the same
        software, and the ledger records its digest. No node is moved to it.
    options:
      node_image_packages:
        description: More packages for a host's image, at any version.
        type: raw
      node_image_modules:
        description: Kernel modules to keep, with their firmware, among those that an image drops.
        type: raw
      node_image_technician:
        description: Build the technician's image too. True unless set.
        type: raw
      node_image_technician_packages:
        description: More packages for the technician's image.
        type: raw
      node_image_sources:
        description: The text of an apt source file or of a dnf repository file, in place of the builder's own.
        type: raw
      node_image_refresh:
        description: Build anew although no input has changed, to take the repositories' updates. Give it with C(-e).
        type: raw
      node_image_keep:
        description: How many images to keep besides those that are in use or can be asked for. 2 unless set.
        type: raw
