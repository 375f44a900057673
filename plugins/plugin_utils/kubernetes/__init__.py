"""What Motley wants of a Kubernetes cluster, decided on the Ansible controller."""
