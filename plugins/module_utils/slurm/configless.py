"""Have slurmd fetch its configuration from the controllers.

The usual files become links into slurmd's cache. Running jobs have their path in SLURM_CONF, and
Slurm's commands keep working while slurmd is down.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import files, storage
from . import conf

_DROP_IN = Path("/etc/systemd/system/slurmd.service.d/motley-configless.conf")
_OPTIONS = Path(conf.SCRIPTS, "slurmd.env")
_DISTRIBUTIONS = (Path("/etc/default/slurmd"), Path("/etc/sysconfig/slurmd"))
_CACHE = "conf-cache"


def is_linked(path: Path) -> bool:
    return path.is_symlink() and Path(os.readlink(path)).parent.name == _CACHE


def point_at(servers: str | None, check_mode: bool, force_ipv6: bool = False) -> dict[str, Any]:
    """Add --conf-server to the site's own options for slurmd, or with None take it away.

    An older slurmd fetches its files over IPv4 alone, with a slurm.conf that it makes up around the
    servers' names. `force_ipv6` has the first name carry the key that this file lacks.
    """
    text = "".join(storage.read(path) or "" for path in _DISTRIBUTIONS)
    own = ["", *re.findall(r"(?m)^\s*SLURMD_OPTIONS=[\"']?(.*?)[\"']?\s*$", text)][-1]
    own = re.sub(r"--conf-server[= ]\s*\S+", "", own)
    options = " ".join([*own.split(), f"--conf-server {servers}"])
    lines = [f'SLURMD_OPTIONS="{options}"']
    if servers and force_ipv6:
        # The variable outranks the option, and may hold a line break.
        forced = servers.replace(":", "\nCommunicationParameters=EnableIPv6:", 1)
        lines.append(f'SLURM_CONF_SERVER="{forced}"')
    texts = {
        _OPTIONS: "\n".join(lines),
        # A file, since the unit's own EnvironmentFile would outrank Environment.
        _DROP_IN: f"[Service]\nEnvironmentFile={_OPTIONS}",
    }
    state = "file" if servers else "absent"
    return files.sync(
        [files.Entry(str(k), state, f"{conf.MARK}.\n{v}\n".encode()) for k, v in texts.items()],
        check_mode,
    )


def link(directory: Path, wanted: Mapping[str, str | None], node: str | None) -> None:
    """Replace the local copies by links, once slurmd has fetched its own."""
    text = conf.inlined({name: text or "" for name, text in wanted.items()}, "slurm.conf")
    spool = conf.settings(conf.parse(text)).get("slurmdspooldir", "/var/spool/slurmd")
    spool = spool.replace("%n", node or "").replace("%h", os.uname().nodename.split(".")[0])
    for name in dict.fromkeys([*conf.FILES, *(name for name in wanted if "/" not in name)]):
        path, cached = directory / name, Path(spool, _CACHE, name)
        if name not in wanted:
            if is_linked(path):
                path.unlink()
        elif cached.is_file() and path.resolve() != cached.resolve():
            staged = path.with_name(f".{name}.link")
            staged.unlink(missing_ok=True)
            staged.symlink_to(cached)
            storage.install(staged, path)
