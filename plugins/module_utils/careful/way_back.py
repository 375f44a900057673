"""Keep a host's Slurm files as they were before a change, and put them back."""

from __future__ import annotations

import re
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import files, storage
from ..command import attempt
from ..slurm import conf, configless, daemon
from ..slurm_host import pam

_NOTE = "slurm-before"
_PAM = Path("/etc/pam.d")


def _own() -> list[Path]:
    """Return the files that come and go with the variables."""
    return [*filter(Path.is_file, Path(conf.SCRIPTS).rglob("*")), *_PAM.glob(f"{pam.COPY}*")]


def _as_it_is(path: Path) -> dict[str, Any] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return {
        "text": storage.read(path),
        "mode": f"{stat.S_IMODE(status.st_mode):04o}",
        "owner": str(status.st_uid),
        "group": str(status.st_gid),
        "fetched": configless.is_linked(path),
    }


def save(directory: Path, names: Collection[str], resuming: bool) -> None:
    """`names` are the coming configuration's files. An unfinished change keeps its older copy."""
    loaded = conf.on_disk(directory)
    kept = storage.load_state(_NOTE) if resuming else {}
    kept = kept or {
        "paths": {str(path): _as_it_is(path) for path in [*_own(), _PAM / "sshd"]},
        "loaded": loaded,
        "source": daemon.conf_server_in_use(),
    }
    for name in {*conf.FILES, *loaded, *names}:
        kept["paths"].setdefault(str(directory / name), _as_it_is(directory / name))
    storage.save_state(_NOTE, kept)


def forget() -> None:
    (storage.STATE_DIR / f"{_NOTE}.json").unlink(missing_ok=True)


def restore(directory: Path, daemons: Sequence[str], node: str | None, standby: bool) -> Any:
    """Put the files back, and have the daemons run them."""
    kept = storage.load_state(_NOTE)
    if not kept:
        return {"changed": False}
    paths, main = kept["paths"], str(directory / "slurm.conf")
    spared = _partitions_in_use(kept["loaded"], directory) if "slurmctld" in daemons else {}
    if spared and paths[main]:
        paths[main]["text"] = "\n".join([paths[main]["text"].rstrip("\n"), *spared.values(), ""])
    later = [path for path in map(str, _own()) if path not in paths]
    # A configless slurmd gets its own from the controller, which has gone back first.
    entries = [_entry(path, was) for path, was in paths.items() if not (was and was["fetched"])]
    result = files.sync(entries, False)
    for name in daemons:
        source = kept["source"] if name == "slurmd" else None
        result["changed"] |= daemon.ensure(
            name,
            directory,
            node=node,
            pending=kept["loaded"] if source else {},
            backups={},
            restart=False,
            timeout=120,
            check_mode=False,
            conf_server=source,
            standby=standby and name == "slurmctld",
        )["changed"]
    # Only now does no daemon call these.
    removed = files.sync([files.Entry(path, "absent") for path in later], False)
    warnings = [f"Partition {name} stays, since it has taken jobs." for name in spared]
    return {"changed": result["changed"] or removed["changed"], "warnings": warnings}


def _entry(path: str, was: Mapping[str, Any] | None) -> files.Entry:
    if was is None:
        return files.Entry(path, "absent")
    return files.Entry(
        path,
        content=was["text"].encode("utf-8", "surrogateescape"),
        owner=was["owner"],
        group=was["group"],
        mode=was["mode"],
        follow=not configless.is_linked(Path(path)),
    )


def _partitions_in_use(old: Mapping[str, str], directory: Path) -> dict[str, str]:
    """Return the lines of new partitions that have jobs, which Slurm would end with them."""

    def lines(texts: Mapping[str, str]) -> dict[str, str]:
        text = conf.inlined(texts, "slurm.conf").replace("\\\n", "")
        return {m[1]: m[0] for m in re.finditer(r"(?im)^[ \t]*PartitionName=(\S+).*", text)}

    before = lines(old)
    new = {
        name: line for name, line in lines(conf.on_disk(directory)).items() if name not in before
    }
    if not new:
        return {}
    listed = attempt(["squeue", "--all", "--noheader", "--format=%P"], timeout=60)
    used = set(re.split(r"[,\s]+", listed.out))
    return {name: line for name, line in new.items() if name in used}
