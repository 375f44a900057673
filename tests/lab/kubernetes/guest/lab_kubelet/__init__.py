"""A stand-in for the kubelet, where no container can run. It talks to a real API server."""
