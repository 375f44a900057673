"""What runs on a diskless node: its boot step, its agent, and the keeping of its state."""
