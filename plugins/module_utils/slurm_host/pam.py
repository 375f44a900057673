"""Put pam_slurm_adopt in sshd's PAM stack, and take it out again.

Motley's lines end in a tag, and each line that it replaces stays as a comment.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_TAG = " # motley"
_OFF = "#motley# "
COPY = "motley-"
_DEBIAN_INCLUDE = re.compile(r"\s*@include\s+(\S+)")
_INCLUDE = re.compile(r"\s*-?(\w+)\s+(include|substack)\s+(\S+)")
_SYSTEMD = re.compile(r"(?m)^[ \t]*-?session\b[^#\n]*pam_systemd\.so.*$")
_SITES_OWN = re.compile(r"(?m)^[^#\n]*pam_slurm_adopt\.so")


def restore(text: str) -> str:
    lines = [line for line in text.splitlines() if not line.endswith(_TAG)]
    return "".join(f"{line.removeprefix(_OFF)}\n" for line in lines)


def adopt(
    text: str, read: Callable[[str], str | None], users: Sequence[str], groups: Sequence[str]
) -> dict[str, str]:
    """Return the new files of pam.d by name. `read` gives one that sshd's `text` includes."""
    text = restore(text)
    if _SITES_OWN.search(text):
        return {"sshd": text}
    lines, copies = [], {}
    for line in text.splitlines():
        new = _without_systemd(line)
        debian, include = _DEBIAN_INCLUDE.match(line), _INCLUDE.match(line)
        name = debian[1] if debian else include[3] if include and include[1] == "session" else None
        if name and _SYSTEMD.search(included := read(name) or ""):
            # Those files are generated, and serve other services too.
            copy = COPY + name.rpartition("/")[2]
            copies[copy] = f"# Written by Motley from {name}.\n{_without_systemd(included)}"
            new = line.replace(name, copy)
        elif include and include.group(1, 2) == ("account", "include"):
            # RHEL's lets local users through as "sufficient", which must end only that stack.
            new = f"account substack {include[3]}"
        elif debian and name == "common-account":  # So does Debian's, once it has SSSD.
            new = f"account substack {name}"
        lines += [line] if new == line else [_OFF + line, new + _TAG]
    # The module lets root in by itself, but not if it cannot be loaded, as while Slurm is moved.
    exempt = [f"user = {name}" for name in dict.fromkeys(["root", *users])]
    exempt += [f"user ingroup {name}" for name in groups]
    lines += [f"account sufficient pam_succeed_if.so quiet {rule}{_TAG}" for rule in exempt]
    lines.append(f"account required pam_slurm_adopt.so{_TAG}")
    # The copies first, so that sshd never names a file that is not there.
    return {**copies, "sshd": "\n".join(lines) + "\n"}


def _without_systemd(text: str) -> str:
    """pam_systemd would move the login out of the job's cgroup. Jumps count lines, so one stays."""
    return _SYSTEMD.sub("session optional pam_permit.so", text)
