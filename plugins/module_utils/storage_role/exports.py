"""Serve directories over NFS, from a file of Motley's own beside the site's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import attempt
from ..errors import MotleyError
from ..packages.repositories import merged
from ..part import Data
from ..rehearsal import own_file, step
from . import table

EXPORTS = Path("/etc/exports")
ETAB = Path("/var/lib/nfs/etab")
_UNIT = "nfs-server"


def converge(exports: Sequence[Data], check_mode: bool) -> dict[str, Any]:
    own = EXPORTS.with_name("exports.d") / "motley.exports"
    for export in exports:
        table.require_local(export["path"], "The export")
    _refuse_shared(exports, own)
    text = "".join(
        " ".join([e["path"], *(f"{client}({e['options']})" for client in e["clients"])]) + "\n"
        for e in exports
    )
    before = storage.read(own)
    results = [files.sync([*map(table.directory, exports), own_file(own, text)], check_mode)]
    # The note outlives a run that is killed between writing the file and loading it.
    stale = storage.load_state("exports").get("loaded", "") != text or bool(_missing(exports))
    if stale:
        results.append({"changed": True} if check_mode else _load(exports, own, before))
        if not check_mode:
            storage.save_state("exports", {"loaded": text})
    if exports:
        results.append({"changed": services.enable(_UNIT, check_mode)})
        if not services.is_active(_UNIT):
            if not check_mode:
                services.control("start", _UNIT)
            results.append(step(_UNIT, "stopped", "running"))
    return merged(*results)


def _refuse_shared(exports: Sequence[Data], own: Path) -> None:
    for path in sorted({EXPORTS, *own.parent.glob("*.exports")} - {own}):
        text = (storage.read(path) or "").replace("\\\n", " ")
        theirs = {name.rstrip("/") for name in re.findall(r'^\s*"?(/[^\s"]*)', text, re.M)}
        for export in exports:
            if export["path"] in theirs:
                raise MotleyError(
                    f"{path} exports {export['path']} already, perhaps to other clients. Remove "
                    "it there, or from storage_exports."
                )


def _missing(exports: Sequence[Data]) -> list[str]:
    served = set(re.findall(r"^(\S+)\s+([^(\s]+)\(", storage.read(ETAB) or "", re.M))
    return [
        f"{export['path']} to {client}"
        for export in exports
        for client in export["clients"]
        if (str(Path(export["path"]).resolve()), client) not in served
    ]


def _load(exports: Sequence[Data], own: Path, before: str | None) -> dict[str, Any]:
    output = attempt(["exportfs", "-ra"])
    # It also fails over the site's own lines, which are no reason to stop.
    blamed = [e["path"] for e in exports if re.search(rf"{re.escape(e['path'])}\s", output.err)]
    if failed := _missing(exports) or (output.code and blamed):
        if before is None:
            own.unlink()
        else:
            storage.write(own, before)
        attempt(["exportfs", "-ra"])
        raise MotleyError(
            f"Cannot export {', '.join(failed)}, so the exports are as before: {output.complaint}"
        )
    return {"changed": True, "warnings": [f"exportfs: {output.complaint}"] if output.code else []}
