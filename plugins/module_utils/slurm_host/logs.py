"""Rotate the daemons' logs, where no rule of the packages' or the site's does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from .. import files, storage
from ..command import which
from ..packages import manager
from ..slurm import conf

_RULE = """\
"{path}" {{
    weekly
    maxsize 100M
    rotate 12
    compress
    delaycompress
    missingok
    notifempty
    nocreate
    postrotate
        pkill -USR2 -x {daemon} || true
    endscript
}}
"""


def packages() -> list[str]:
    """Return what to install. A site whose repositories lack logrotate does without."""
    return ["logrotate"] if not which("logrotate") and manager.offers("logrotate") else []


def entry(name: str, logs: Mapping[str, str]) -> files.Entry:
    """Return the file of this name among logrotate's rules."""
    path = Path("/etc/logrotate.d", name)
    others = (p for p in sorted(path.parent.glob("*")) if p != path and p.is_file())
    text = rules(logs, (storage.read(other) or "" for other in others))
    return files.Entry(str(path), "file" if text else "absent", (text or "").encode(), mode="0644")


def rules(logs: Mapping[str, str], others: Iterable[str]) -> str | None:
    """Return the rules for each daemon's log. logrotate refuses a file that two rules name."""
    patterns = [
        word.strip("\"'")
        for text in others
        for header in re.findall(r"((?:[\"']?/[^\s{}]+\s*)+)\{", re.sub(r"(?m)^\s*#.*", "", text))
        for word in header.split()
    ]
    paths = {re.sub("%[nh]", "*", path): daemon for daemon, path in logs.items()}
    due = [
        _RULE.format(path=path, daemon=daemon)
        for path, daemon in paths.items()
        if path.startswith("/")
        and not path.startswith("/dev/")
        and not any(fnmatchcase(path, pattern) for pattern in patterns)
    ]
    return f"{conf.MARK}.\n{''.join(due)}" if due else None
