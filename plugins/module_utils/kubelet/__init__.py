"""The kubelet: its version, its settings, and joining a cluster."""
