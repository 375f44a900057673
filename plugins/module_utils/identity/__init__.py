"""The role identity: the same users and groups on every host."""
