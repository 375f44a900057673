"""The paths and addresses that an image, its node and the boot servers share.

An image outlives the collection that built it, so these may be added to but not changed.
"""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

# On a boot server. Each image is a directory that is named by its digest's hex digits.
HOME = Path("/var/lib/motley-boot")
STORE = HOME / "images"
KERNEL, INITRD, ROOT, MANIFEST = "vmlinuz", "initrd", "root.squashfs", "manifest.json"
FILES = (INITRD, MANIFEST, ROOT, KERNEL)
# As `sha256sum` prints FILES. The image's digest is that of this file.
SUMS = "SHA256SUMS"

# Over HTTP. Those under /node/ are the caller's own, and need a source port that only root has.
IMAGES_URL = "/images"
IDENTITY_URL = "/node/identity"
ASSIGNMENT_URL = "/node/assignment"
KEPT_URL = "/node/kept"
CHECK_IN_URL = "/node/check-in"

# On a diskless node, from its initramfs.
RUNNING = Path("/run/motley/boot/digest")
IMAGE_MOUNT = Path("/run/motley/boot/image")

COMPUTE, TECHNICIAN = "compute", "technician"
DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


def digest_of(sums: bytes) -> str:
    return f"sha256:{hashlib.sha256(sums).hexdigest()}"


def hex_of(digest: str) -> str:
    return digest.removeprefix("sha256:")


def short(digest: str) -> str:
    return hex_of(digest)[:12]


def running() -> str | None:
    """Return the digest of the image that this host runs, or None if it booted from a disk."""
    try:
        return RUNNING.read_text().strip()
    except FileNotFoundError:
        return None
