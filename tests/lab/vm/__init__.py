"""A lab with one virtual machine: a real kernel, boot loader, systemd and IOMMU."""

from .lab import CABLES, NAME, VmLab

__all__ = ["CABLES", "NAME", "VmLab"]
