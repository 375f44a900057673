"""Kubernetes for the lab and for tests: a real control plane, and nodes that join it."""
