"""The initramfs of a diskless node, the same for every distribution."""
