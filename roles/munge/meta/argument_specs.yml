---
argument_specs:
  main:
    short_description: Give every host the cluster's munge key, and prove it
    description:
      - With no key supplied, the cluster's own is adopted, or one is made on the first controller.
      - The first controller then decodes a credential from every host.
    options:
      munge_key:
        description: The key in base64, from a vault.
        # With no_log, ansible-core 2.15 refuses a !vault value. A raw one is never printed.
        type: raw
      munge_key_file:
        description: A key file on the Ansible controller, which may be vaulted.
        type: str
      munge_key_host:
        description: The host whose key is the cluster's, where the controllers disagree.
        type: str
      munge_key_mode:
        description: The key file's mode.
        type: str
        choices: ["0400", "0600"]
        default: "0400"
      munge_replace_key:
        description: Replace a key that is in use, which cuts off running jobs. The old file is kept.
        type: bool
        default: false
      munge_packages:
        description: What to install where there is no munged.
        type: list
        elements: str
        default: [munge]
