---
munge_key:
munge_key_file:
munge_key_host:
munge_key_mode: "0400"
munge_replace_key: false
munge_packages: [munge]
