"""What a host already has of Slurm, for the checks that come before any change."""

from __future__ import annotations

import hashlib
import pwd
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import distribution, services, storage
from ..command import attempt, which
from ..errors import MotleyError
from ..packages import apt, dnf, manager
from . import conf, configless, daemon, names

_STATE_DIRS = ("/var/lib/slurm/slurmctld", "/var/spool/slurmctld", "/var/spool/slurm/ctld")
_DAEMONS = ("slurmctld", "slurmd")
# EPEL keeps one Slurm release for the life of a RHEL.
_EPEL = {"8": "20.11.9", "9": "22.05.9"}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()


def survey(directory: Path, controller: bool) -> dict[str, Any]:
    programs = [name for name in (*_DAEMONS, "scontrol") if which(name)]
    texts = {name: storage.read(directory / name) for name in conf.FILES}
    running = [name for name in _DAEMONS if name in programs and services.is_active(name)]
    if manager.is_dnf() and not running and not _state(_STATE_DIRS):
        # EPEL's package brings samples, which are nobody's configuration until a daemon ran them.
        texts = {
            k: v for k, v in texts.items() if v is None or not dnf.is_as_shipped(directory / k)
        }
    sites = conf.on_disk(directory) if conf.is_sites({k: v for k, v in texts.items() if v}) else {}
    texts.update(sites)
    own = "slurmctld" if controller else "slurmd"
    # A host's Slurm packages move together, so any program that is there will do.
    asked = own if own in programs else next(iter(programs), None)
    found: dict[str, Any] = {
        "programs": programs,
        # What is installed, or else what would be.
        "version": daemon.version(asked) if asked else _offered(own),
        "running": running,
        "manager": ("dnf" if manager.is_dnf() else "apt") if manager.is_here() else None,
        "uid": _uid(),
        "configless": configless.is_linked(directory / "slurm.conf"),
        "scripts": sorted(map(str, Path(conf.SCRIPTS).glob("*.d/*"))),
        "files": {
            name: {"ours": text.startswith(conf.MARK), "digest": digest(text)}
            for name, text in texts.items()
            if text is not None
        },
    }
    if controller:
        lines = conf.read(directory / "slurm.conf") if "slurm.conf" in texts else []
        found["cluster"] = {
            **_cluster(lines, running),
            **_origins(directory, texts.get("slurm.conf")),
            "topology": texts.get("topology.conf"),
            **({"names": names.of(sites)} if sites else {}),
        }
    return found


def _offered(program: str) -> str | None:
    if not manager.is_dnf():
        return apt.candidate(program)
    return dnf.cached_candidate(f"slurm-{program}") or _EPEL.get(distribution.current().version)


def _uid() -> int | None:
    try:
        return pwd.getpwnam("slurm").pw_uid
    except KeyError:
        return None


def _state(places: Sequence[str]) -> str | None:
    return next((place for place in places if Path(place, "clustername").is_file()), None)


def _cluster(lines: list[conf.Line], running: list[str]) -> dict[str, Any]:
    settings = conf.without_secrets(conf.settings(lines))
    # Without a slurm.conf, the state that a controller left still says whose it is.
    places = [settings.get("statesavelocation", "/var/spool")] if lines else _STATE_DIRS
    if lines and attempt(["stat", "--file-system", places[0]], timeout=30).code == 124:
        raise MotleyError(f"StateSaveLocation {places[0]} does not answer. Bring its server back.")
    state = _state(places)
    if state:
        settings["statesavelocation"] = state
        name = (storage.read(Path(state, "clustername")) or "").strip().split("|")[0]
        settings.setdefault("clustername", name)
    partitions = {line["partitionname"] for line in conf.named(lines, "partitionname")}
    if "slurmctld" in running:
        # One that was made with scontrol is in no file, and would go at the next reconfigure.
        partitions.update(attempt(["sinfo", "--all", "--noheader", "--format=%R"]).out.split())
    return {
        "settings": settings,
        "has_state": state is not None,
        "nodes": conf.named(lines, "nodename"),
        "partitions": sorted(partitions),
        "jobs": _jobs() if "slurmctld" in running else None if state else _summary([]),
    }


def _origins(directory: Path, text: str | None) -> dict[str, Any]:
    """Say which nodes and partitions Motley configured, and which come from included files."""

    def members(lines: list[conf.Line]) -> list[conf.Line]:
        kept = ("nodename", "gres", "partitionname")
        return [keys for line in lines if (keys := {k: line[k] for k in kept if k in line})]

    # The file may have been edited since.
    written = storage.load_state("slurmctld").get("slurm.conf") or text or ""
    patterns = [line["include"] for line in conf.parse(text or "") if "include" in line]
    return {
        "written": members(conf.parse(written)) if written.startswith(conf.MARK) else [],
        "included": {each: members(conf.included(directory, each)) for each in patterns},
    }


def _jobs() -> dict[str, Any] | None:
    output = attempt(["squeue", "--all", "--noheader", "--format=%P|%N"], timeout=60)
    return None if output.code else _summary([row.split("|") for row in output.out.splitlines()])


def _summary(rows: list[list[str]]) -> dict[str, Any]:
    return {
        "count": len(rows),
        "partitions": sorted({name for row in rows for name in row[0].split(",")}),
        "nodes": sorted({row[-1] for row in rows if row[-1]}),
    }
