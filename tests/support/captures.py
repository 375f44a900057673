"""Compare a record with that of its capture, and look inside the archive."""

from __future__ import annotations

import gzip
import json
import re
from pathlib import Path
from typing import Any


def contents(archive: str | Path) -> str:
    """Return every name, link and file of an archive, in lower case."""
    return gzip.decompress(Path(archive).read_bytes()).decode("latin-1").lower()


def anonymous(record: Any) -> Any:
    """Number a record's identifiers in order, so that two match only if they repeat alike."""
    text = json.dumps(record)
    found = re.findall(r'"(?:serial|uuid|mac)": "([^"]+)"|"name": "(enx\w+)"', text)
    for number, value in enumerate(dict.fromkeys("".join(pair) for pair in found)):
        text = text.replace(value, f"<{number}>")
    return json.loads(text)
