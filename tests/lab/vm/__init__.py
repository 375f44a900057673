"""A lab with one or two virtual machines: a real kernel, boot loader, systemd and IOMMU."""

from .lab import NAME, PEER, SPARE_NICS, VmLab

__all__ = ["NAME", "PEER", "SPARE_NICS", "VmLab"]
