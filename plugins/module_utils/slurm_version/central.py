"""Move a controller or a database host to another Slurm, one repeatable step at a time.

A note on the host outlives a killed run. It names the daemons that were stopped and the backup's
folder, and says in `touched` that the packages may have changed. From then on the new daemons may
have converted their data, so no backup is made again and nothing is stopped.
"""

from __future__ import annotations

import platform
import re
import time
from pathlib import Path
from typing import Any

from .. import services, storage
from ..command import attempt, run, wait_until
from ..errors import MotleyError
from ..packages import apt, manager
from ..packages.versions import upstream
from ..slurm import conf, daemon
from ..slurmdbd import daemon as slurmdbd
from . import backup, packages
from .part import MOVE, PART
from .versions import fits

# In the order in which they start.
_DAEMONS = ("slurmdbd", "slurmctld", "slurmd", "sackd", "slurmrestd")
_UNITS = Path("/run/systemd/system")
_PATIENCE = "[Service]\nTimeoutStartSec=infinity\n"


def look(
    version: str | None, directory: Path, backups: Path, parts: list[str], check_mode: bool
) -> dict[str, Any]:
    """Say what a host runs, and what would keep it from moving. `parts` are its groups."""
    found = PART.look({}, manager.installed())
    found["touched"] = bool(storage.load_state(MOVE).get("touched"))
    found.update(obstacles=[], no_way_back=[], accounting=None, settings={})
    if not version or not found["installed"]:
        return found
    there = found["whole"] and fits(version, found["installed"])
    if there and not found["moving"]:
        return found
    if not there:
        if not check_mode:
            manager.refresh()
        found["obstacles"] += [f"{text}." for text in packages.lacks(version)]
        if found["packaged"] and not found["moving"]:
            found["no_way_back"] = packages.lacks(found["installed"], fetch=True)
    if "controller" in parts or "database" in parts:
        found["obstacles"] += _foreign_policy()
        try:
            if not found["touched"]:
                dump, state = ("database" in parts, "controller" in parts)
                backup.require_room(directory, backups, dump=dump, state=state)
        except MotleyError as error:
            found["obstacles"].append(str(error))
    if "controller" in parts:
        files = [line for name in conf.FILES for line in conf.read(directory / name)]
        found["settings"] = conf.without_secrets(conf.settings(files))
        pmix = found["settings"].get("mpidefault", "").startswith("pmix")
        if pmix and not found["touched"] and not there and packages.loses_pmix(version):
            found["obstacles"].append(
                f"the packages of Slurm {version} have no PMIx plugin, so every srun would fail. "
                "Offer a build that has it, or turn slurm_pmix off and run 'site'."
            )
        if "slurmdbd" in found["settings"].get("accountingstoragetype", ""):
            shown = attempt(["sacctmgr", "show", "configuration"], timeout=30).out
            said = re.search(r"^SLURM(?:DBD)?_VERSION\s*=\s*(\S+)", shown, re.MULTILINE)
            found["accounting"] = said[1] if said else ""
    return found


def _foreign_policy() -> list[str]:
    """Debian's packages restart their daemons as they are installed, unless a policy forbids it."""
    if manager.is_dnf() or not apt.has_foreign_policy():
        return []
    if all(attempt([str(apt.POLICY), name, "restart"]).code == 101 for name in _DAEMONS[:3]):
        return []
    return [
        f"{apt.POLICY} lets Slurm's packages restart their daemons, out of order. Have it refuse "
        "them, or move it away for the upgrade."
    ]


def _note(version: str) -> dict[str, Any]:
    note = storage.load_state(MOVE)
    if not note:
        was = upstream(packages.look(manager.installed())["installed"] or "unknown")
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        note = {"folder": f"slurm-{was}-{stamp}", "daemons": [], "touched": False}
    note["to"] = version
    storage.save_state(MOVE, note)
    return note


def stop(version: str) -> str:
    note = _note(version)
    now = packages.look(manager.installed())
    if note["touched"] and now["whole"] and fits(version, now["installed"]):
        return "already on the new version"
    running = [name for name in _DAEMONS if services.is_active(name)]
    note["daemons"] = [name for name in _DAEMONS if name in (*running, *note["daemons"])]
    storage.save_state(MOVE, note)
    for name in reversed(running):
        services.control("stop", name)
    for name in ("slurmdbd", "slurmctld"):
        # One that was started by hand would write to its data during the backup.
        if not wait_until(lambda: not _runs(name), 30):  # noqa: B023 (called at once)
            raise MotleyError(f"{name} still runs, outside its service. Stop it, and run again.")
    return ", ".join(reversed(running)) or "nothing was running"


def _runs(program: str) -> bool:
    for path in Path("/proc").glob("[0-9]*/exe"):
        try:
            if re.fullmatch(rf"{program}(-wlm)?( \(deleted\))?", path.readlink().name):
                return True
        except OSError:
            continue
    return False


def save(what: str, version: str, directory: Path, backups: Path) -> str:
    """Make the `dump` or copy the `state`, unless the new version may have been at it."""
    note = _note(version)
    if note["touched"]:
        return f"kept from before: {note.get(what) or 'none was made'}"
    make = backup.dump if what == "dump" else backup.copy_state
    note[what] = str(make(directory, backups / note["folder"]))
    storage.save_state(MOVE, note)
    return str(note[what])


def install(version: str) -> str:
    storage.save_state(MOVE, {**_note(version), "touched": True})
    with apt.unstarted("slurmrestd"), apt.unstarted("sackd"):
        packages.move(version)
    return f"Slurm {packages.look(manager.installed())['installed']}"


def convert(directory: Path, timeout: int) -> str:
    """Start slurmdbd, which answers only once it has converted the database."""
    try:
        _start("slurmdbd")
        slurmdbd.wait(directory, timeout)
    except MotleyError as error:
        if services.is_active("slurmdbd"):
            advice = "It may still be converting, so do not stop it. Run again later."
        else:
            advice = "See its log, mend the cause and run again, or go back by hand."
        raise MotleyError(f"{error} {advice}") from error
    # So that `site` does not restart it.
    if loaded := storage.load_state("slurmdbd"):
        storage.save_state("slurmdbd", {**loaded, "version": daemon.version("slurmdbd")})
    return "it answers"


def start(parts: list[str], directory: Path, timeout: int) -> str:
    """Start what `stop` stopped, and end the move."""
    noted = storage.load_state(MOVE).get("daemons", [])
    names = [n for n in _DAEMONS if n in noted or (n == "slurmctld" and "controller" in parts)]
    for name in names:
        _start(name)
        if name == "slurmdbd":
            slurmdbd.wait(directory, timeout)
        elif name == "slurmctld":
            _await_controller(timeout)
    (storage.STATE_DIR / f"{MOVE}.json").unlink(missing_ok=True)
    return ", ".join(names) or "nothing had been stopped"


def _start(name: str) -> None:
    """A first start converts the daemon's data, and systemd would kill it after 90 s."""
    if services.is_active(name):
        return
    drop_in = _UNITS / f"{name}.service.d/motley-upgrade.conf"
    if name in _DAEMONS[:2] and _UNITS.is_dir():
        storage.write(drop_in, _PATIENCE)  # Gone with the next boot.
    run(["systemctl", "daemon-reload"])
    run(["systemctl", "start", name], timeout=None)


def _await_controller(timeout: int) -> None:
    here = re.escape(platform.node().split(".")[0])
    began = time.monotonic()

    def answers() -> bool:
        if time.monotonic() - began > 2 and not services.is_active("slurmctld"):
            raise MotleyError(
                "slurmctld exited. See its log, mend the cause and run again, or go back by hand."
            )
        said = attempt(["scontrol", "ping"]).out
        return bool(re.search(rf" at {here}(\.\S*)? is UP", said))

    if not wait_until(answers, timeout):
        raise MotleyError(f"slurmctld has not answered in {timeout} s, and was left running.")
