---
network_interfaces: null
network_backend: auto
network_undo_after: 2m
