"""Diskless nodes: their identities, their images, and which runs which."""
