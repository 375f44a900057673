"""Keep the slurmctld of a controller that has been replaced from starting again.

Each controller's unit names its term. `recover` begins a new term, and leaves a mark for the old
one in StateSaveLocation. So the old host needs no word from anyone to stay down.
"""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from .conf import MARK

PATH = Path("/etc/systemd/system/slurmctld.service.d/motley-fence.conf")
CLOSED = f"""\
{MARK}. This host has been replaced, or 'recover' has yet to finish with it.
[Service]
ExecStartPre=/bin/false
"""


def mark(state: str, term: str) -> str:
    return posixpath.join(state, f"motley-fenced-{term}")


def text(state: str, term: str) -> str:
    word = re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'[\\"]', r"\\\g<0>", mark(state, term)))
    return f"""\
{MARK}. The test fails once 'recover' has replaced this controller.
[Unit]
After=remote-fs.target
[Service]
ExecStartPre=/usr/bin/test ! -e "{word}"
"""
