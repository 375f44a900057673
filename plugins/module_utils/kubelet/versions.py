"""Versions of Kubernetes, and which kubelet may serve which API server."""

from __future__ import annotations

import re

from ..errors import InputError

DROP_INS_FROM = 28  # The first minor version with --config-dir.
_VERSION = re.compile(r"[vV]?(1\.(?:0|[1-9][0-9]{0,3})\.(?:0|[1-9][0-9]{0,3}))(?:[-+~]\S+)?")


def plain(text: str) -> str | None:
    """Drop the v and the builder's suffix: v1.34.3+k3s1 and 1.34.3-1.1 both give 1.34.3."""
    found = _VERSION.fullmatch(text.strip())
    return found[1] if found else None


def parse(value: object, what: str) -> str | None:
    if value is None or value == "":
        return None
    version = plain(str(value))
    if not version:
        raise InputError(f"{what} is {value!r}. Write the full version, such as '1.34.3'.")
    return version


def minor(version: str) -> int:
    return int(version.split(".")[1])


def skew(kubelet: str, server: str) -> str | None:
    """Say why the skew policy forbids this pair, which it judges by minor versions alone."""
    ours, theirs = minor(kubelet), minor(server)
    allowed = 3 if ours >= 25 else 2
    if ours > theirs:
        return (
            f"kubelet {kubelet} is newer than the API server, which is {server}. Upgrade the "
            f"control plane first, or name a kubelet of 1.{theirs} or older."
        )
    if theirs - ours > allowed:
        return (
            f"kubelet {kubelet} is more than {allowed} minor versions behind the API server, which "
            f"is {server}. Name a newer kubelet in a release, and run 'upgrade'."
        )
    return None
