"""containerd, as a kubelet needs it."""
