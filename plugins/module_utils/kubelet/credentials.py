"""Who a kubelet is to the API server."""

from __future__ import annotations

import base64
import binascii
import re
from pathlib import Path

from .. import storage

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.S)
_COMMON_NAME = b"\x06\x03\x55\x04\x03"
_NODE = b"system:node:"


def _field(kubeconfig: str, key: str) -> str | None:
    found = re.search(rf"""(?<![\w-]){key}"?:[ \t]+["']?([^\s"',]+)""", kubeconfig)
    return found[1] if found else None


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError):
        return b""


def identity(path: Path) -> tuple[bool, str | None]:
    """Say whether a kubeconfig has credentials, and for which Node if they tell.

    A kubelet writes its kubeconfig before it has the certificate that this names.
    """
    kubeconfig = storage.read(path) or ""
    if data := _field(kubeconfig, "client-certificate-data"):
        pem = _decoded(data).decode(errors="replace")
    elif name := _field(kubeconfig, "client-certificate"):
        pem = storage.read(path.parent / name) or ""
    else:
        return bool(re.search(r'^\s*"?(token|tokenFile|exec)"?:', kubeconfig, re.M)), None
    certificate = _PEM.search(pem)
    return (True, node_of(_decoded(certificate[1]))) if certificate else (False, None)


def node_of(der: bytes) -> str | None:
    """Find the common name system:node:NAME: its OID, a string's tag, a length, the text."""
    for rest in der.split(_COMMON_NAME)[1:]:
        if len(rest) < 4:
            continue
        count = rest[1] - 0x80 if rest[1] > 0x80 else 0
        size = int.from_bytes(rest[2 : 2 + count], "big") if count else rest[1]
        name = rest[2 + count : 2 + count + size]
        if name.startswith(_NODE):
            return name[len(_NODE) :].decode(errors="replace")
    return None
