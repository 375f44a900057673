"""Kubernetes, through kubectl on a host of the group kubernetes_control."""
