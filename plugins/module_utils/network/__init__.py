"""Bonds, VLANs, addresses, routes and MTUs, through what manages the network of a host."""
