"""What the boot step found and did. Every survey imports this."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from .. import storage
from . import paths


def note(root: Path = Path("/")) -> dict[str, Any]:
    return dict(json.loads(storage.read(root / paths.NOTE) or "{}"))


def amend(root: Path, **changes: object) -> None:
    storage.write(root / paths.NOTE, json.dumps({**note(root), **changes}, sort_keys=True))


def has_tpm(root: Path = Path("/")) -> bool:
    """Only a TPM 2.0 has this device."""
    return (root / "dev/tpmrm0").exists()


def is_configured(root: Path = Path("/")) -> bool:
    """Enabling slurmd is among the last things that `site` does."""
    return all(os.path.lexists(root / paths.WANTS / unit) for unit in paths.DAEMONS)


def look(root: Path = Path("/")) -> dict[str, Any]:
    found = note(root)
    return {
        "kind": found.get("kind"),
        "tpm": has_tpm(root),
        "restored": bool(found.get("restored")),
        "kept": bool(found.get("kept")),
        "fault": found.get("fault"),
        "configured": is_configured(root),
    }
