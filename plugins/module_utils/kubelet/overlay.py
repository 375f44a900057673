"""The two drop-ins by which Motley changes a kubelet without touching its own files."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..container_runtime import units
from ..errors import MotleyError
from ..files import Entry
from . import config, state
from .join import DROP_INS, NOTICE

UNIT_FILE = Path("/etc/systemd/system/kubelet.service.d/99-motley.conf")


def entries(
    unit_text: str, settings: Mapping[str, Any], *, packaged: bool, swapoff: bool
) -> list[Entry]:
    """`unit_text` is the unit without Motley's drop-in. With `packaged`, run the package's file."""
    argv, line = units.command(unit_text), units.start_line(unit_text)
    if not argv:
        raise MotleyError(
            f"The kubelet is not started by {state.UNIT}, so Motley cannot change it. Set "
            "kubelet_manage: false."
        )
    settings, own = config.fields(settings), units.flags(argv).get("config-dir")
    directory, start = Path(own or state.CONFIG_DIR), line
    if packaged and argv[0] != state.PROGRAM:
        if Path(argv[0]).name != "kubelet":
            raise MotleyError(
                f"{state.UNIT} starts the kubelet through {argv[0]}, so Motley cannot give it "
                "another version. Move it yourself, or set kubelet_manage: false."
            )
        start = " ".join([state.PROGRAM, *line.split()[1:]])
    lines = []
    if settings and not own:
        start += f" --config-dir={directory}"
        lines.append(f"Environment={DROP_INS}")
    # This covers fstab, zram and the partitions that systemd finds by itself.
    lines += ["ExecStartPre=-/sbin/swapoff -a", "TimeoutStartSec=600"] * swapoff
    lines += ["ExecStart=", f"ExecStart={start}"] * (start != line)
    text = NOTICE + "".join(f"{each}\n" for each in ["[Service]", *lines])
    laid = config.text(settings)
    return [
        Entry(str(UNIT_FILE), "file" if lines else "absent", text.encode()),
        Entry(str(directory / state.OVERLAY), "file" if settings else "absent", laid.encode()),
    ]
