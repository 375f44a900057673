"""What a database host has of slurmdbd, for the checks that come before any change."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .. import services, storage
from ..command import which
from ..host_role import Groups, HostRole
from ..packages import dnf, manager
from ..part import Data
from ..slurm import hidden
from ..slurm.conf import MARK
from ..slurm.daemon import version
from ..slurm.survey import digest
from . import conf


def existing(directory: Path) -> str | None:
    """Return slurmdbd.conf, unless it is only the sample that EPEL's package brings."""
    text = storage.read(directory / conf.NAME)
    sample = text is not None and manager.is_dnf() and dnf.is_as_shipped(directory / conf.NAME)
    return None if sample and not services.is_active("slurmdbd") else text


class Slurmdbd(HostRole):
    key = "slurmdbd"
    borrows = ("slurm_config_dir",)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        if host not in groups.get("slurm_database", []):
            return None
        return {"directory": str(options.get("slurm_config_dir") or "/etc/slurm")}

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        if wanted is None:
            return {"applies": False}
        directory = Path(wanted["directory"])
        try:
            text = existing(directory)
            place = None if text is None else conf.place(conf.parse(text, directory))
        except OSError as error:
            return {"applies": True, "error": f"{error}. Run with become."}
        return {
            "applies": True,
            "version": version("slurmdbd") if which("slurmdbd") else None,
            "foreign": text is not None and not text.startswith(MARK),
            "place": place,
            "names": conf.names(text or ""),
            "digest": digest(hidden.hide(text or "")),
            "loaded": text is not None and text == storage.load_state("slurmdbd").get(conf.NAME),
        }


ROLE = Slurmdbd()
