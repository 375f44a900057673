"""A lab with boot servers, and a node under QEMU that has no disk."""
