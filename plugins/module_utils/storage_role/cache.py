"""A directory on a local disk, for models."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from .. import files
from ..errors import MotleyError
from ..packages.repositories import merged
from ..part import Data
from ..rehearsal import own_file
from ..values import format_size
from . import settings, table

TMPFILES = Path("/etc/tmpfiles.d/motley-cache.conf")


def converge(cache: Data | None, check_mode: bool) -> dict[str, Any]:
    if cache is None:  # The files stay, and nothing goes on deleting them.
        return files.sync([own_file(TMPFILES, "")], check_mode)
    path = Path(cache["path"])
    table.require_local(cache["path"], "storage_cache")
    free = shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free
    warnings = []
    if free < cache["min_free"]:
        warnings.append(
            f"storage_cache {path} has less free than its min_free, "
            f"{format_size(cache['min_free'])}. Make room, or check that its disk is mounted."
        )
        # A cache that has filled up is no reason to stop configuring the cluster.
        if not path.exists():
            raise MotleyError(f"{warnings[0]} It has {format_size(free)}.")
    rule = ""
    if cache["max_age"]:
        swept = settings.cache_path(str(path.resolve()), f"The target of storage_cache's {path}")
        rule = f"e {swept} - - - {cache['max_age']}s\n"
    result = files.sync([table.directory(cache), own_file(TMPFILES, rule)], check_mode)
    return merged(result, {"warnings": warnings})
