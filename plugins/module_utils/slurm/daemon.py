"""Have slurmctld or slurmd run the configuration that is on disk.

What a daemon last loaded is noted on its host. Unlike a handler, that note survives a run that is
killed between writing the files and restarting.
"""

from __future__ import annotations

import glob
import re
import socket
import time
from pathlib import Path
from typing import Any

from .. import services, storage
from ..command import attempt, run, wait_until
from ..errors import MotleyError
from . import conf, configless

_SOURCE = "conf-server"


def version(daemon: str) -> str | None:
    found = re.search(r"\d+\.\d+\.\S+", attempt([daemon, "-V"]).out)
    return found[0] if found else None


def ensure(
    daemon: str,
    directory: Path,
    *,
    node: str | None,
    pending: dict[str, str],
    backups: dict[str, str],
    restart: bool,
    timeout: int,
    check_mode: bool,
    conf_server: str | None = None,
    standby: bool = False,
) -> dict[str, Any]:
    """Start, reconfigure or restart a daemon as needed, and wait until it works.

    `pending` holds the files, where check mode or a configless node has not written them.
    `backups` says, by path, where the files went that Motley has just replaced for the first time.
    `conf_server` names the controllers for a configless slurmd; "" ends that, and None leaves it.
    """
    local = conf.on_disk(directory)
    files = {**local, **pending} if conf.is_sites(pending) else pending or local
    note = storage.load_state(daemon)
    loaded = {name: text for name, text in note.items() if name != _SOURCE and text is not None}
    if not loaded and conf.is_sites(local) and services.is_active(daemon):
        loaded = _as_adopted(directory, local)
    source = note.get(_SOURCE, "") if conf_server is None else conf_server
    enabled = services.enable(daemon, check_mode)
    result: dict[str, Any] = {"changed": enabled, "action": None, "diff": []}
    if conf_server is not None:
        pointed = configless.point_at(conf_server, check_mode, bool(source) and _lacks_ipv6(files))
        result.update(changed=result["changed"] or pointed["changed"], diff=pointed["diff"])
    # A node that missed the controller's push fetches its files only when it starts.
    restart = restart or source != note.get(_SOURCE, "") or bool(source and local != files)
    if not services.is_active(daemon):
        action = "started"
    elif loaded == files and not restart:
        return {**result, "warnings": _unshared(directory) if standby else []}
    elif restart or standby or not loaded:
        action = "restarted"
    else:
        needed = conf.needs_restart(loaded, files, conf.version_of(version(daemon)))
        action = "restarted" if needed else "reconfigured"
    if not check_mode:
        log = conf.settings(conf.read(directory / "slurm.conf")).get(f"{daemon}logfile", "")
        try:
            _activate(daemon, action, node, timeout)
            if daemon == "slurmctld" and not standby and _has_unsaved_state(directory):
                _activate(daemon, "restarted", node, timeout)
        except MotleyError as error:
            message = f"{error} {_last_errors(log)}"
            previous = loaded or (_replaced(backups) if action != "started" else {})
            if source and note.get(_SOURCE):
                message += " Its files come from the controller; correct the change and rerun."
            elif previous and (source or previous != files):
                if source:
                    configless.point_at(None, False)
                message += _go_back(daemon, directory, previous, node, timeout)
            raise MotleyError(message) from error
        if source:
            configless.link(directory, files, node)
        storage.save_state(daemon, {**files, _SOURCE: source})
    warnings = _unshared(directory) if standby and not check_mode else []
    return {**result, "changed": True, "action": action, "warnings": warnings}


def _lacks_ipv6(files: dict[str, str]) -> bool:
    """Say whether the cluster uses IPv6, and this slurmd would not fetch its files over it."""
    keys = conf.settings(conf.parse(files.get("slurm.conf") or ""))
    if "enableipv6" not in keys.get("communicationparameters", "").lower():
        return False
    return (conf.version_of(version("slurmd")) or (0, 0)) < (24, 11)


def conf_server_in_use() -> str:
    """Return the controllers that slurmd last fetched its files from; "" if it has its own."""
    return str(storage.load_state("slurmd").get(_SOURCE, ""))


def restart_controller() -> None:
    """Restart slurmctld with the files that it has, and wait until it answers."""
    _activate("slurmctld", "restarted", None, 300)


def _has_unsaved_state(directory: Path) -> bool:
    """A new slurmctld writes some of its state only after five minutes, or when it is stopped.

    Were it to crash before that, no controller later than 24.11 would start on what it left.
    """
    if (conf.version_of(version("slurmctld")) or (0, 0)) <= (24, 11):
        return False
    state = conf.settings(conf.read(directory / "slurm.conf")).get("statesavelocation", "")
    return not Path(state, "assoc_usage").exists()


def _unshared(directory: Path) -> list[str]:
    """A backup takes over only if it can read the file that the primary keeps rewriting."""
    state = conf.settings(conf.read(directory / "slurm.conf")).get("statesavelocation", "")
    if wait_until(Path(state, "heartbeat").exists, 3):
        return []
    return [
        f"{socket.gethostname()}: {state} there is not the first controller's, so this backup "
        "cannot take over. Mount one shared file system there on both."
    ]


def _activate(daemon: str, action: str, node: str | None, timeout: int) -> None:
    if action != "reconfigured":
        services.control("restart", daemon)
    elif daemon == "slurmctld":
        run(["scontrol", "reconfigure"], timeout=timeout)
    else:
        services.control("reload", daemon)
    began = time.monotonic()

    def works() -> bool:
        # systemd calls a daemon started before it has read its configuration.
        if time.monotonic() - began > 2 and not services.is_active(daemon):
            raise MotleyError(f"{daemon} exited when it was {action}.")
        return _controller_answers() if daemon == "slurmctld" else _node_answers(node)

    if not wait_until(works, timeout):
        raise MotleyError(
            f"{daemon} was {action}, and Slurm has not heard from it in {timeout} s. Check that "
            "nodes and controller reach each other (ports 6817 and 6818, slurm_node_address)."
        )


def _controller_answers() -> bool:
    here = re.escape(socket.gethostname().split(".")[0])
    if not re.search(rf" at {here} is UP", attempt(["scontrol", "ping"]).out):
        return False
    return attempt(["scontrol", "show", "partition"]).code == 0


def _node_answers(node: str | None) -> bool:
    """Say whether slurmd serves requests, and the controller knows the node to be alive."""
    if attempt(["scontrol", "show", "slurmd"]).code:
        return False
    shown = attempt(["scontrol", "--oneliner", "show", "node", node or ""]).out
    state = re.search(r" State=(\S+)", shown)
    return state is not None and not re.search(r"UNKNOWN|NOT_RESPONDING|\*", state[1])


def _last_errors(log: str) -> str:
    try:
        with open(log, "rb") as stream:
            stream.seek(max(0, stream.seek(0, 2) - 8192))
            lines = stream.read().decode(errors="replace").splitlines()
    except OSError:
        return "See its journal for why."
    errors = [line for line in lines if re.search(r"\b(error|fatal):", line)][-3:]
    return re.sub(conf.SECRETS, "********", f"From {log}: {' | '.join(errors) or 'no errors'}.")


def _as_adopted(directory: Path, local: dict[str, str]) -> dict[str, str]:
    """A daemon that Motley has never touched runs the files as they were before it edited them."""
    found = {}
    for name, text in local.items():
        path = (directory / name).resolve()
        kept = sorted(path.parent.glob(f"{glob.escape(path.name)}.{'[0-9]' * 8}T*~"))
        found[name] = (storage.read(kept[-1]) or "") if kept else text
    return found


def _replaced(backups: dict[str, str]) -> dict[str, str]:
    kept = {Path(dest).name: storage.read(Path(copy)) or "" for dest, copy in backups.items()}
    return {name: kept[name] for name in conf.FILES if name in kept} if "slurm.conf" in kept else {}


def _go_back(
    daemon: str, directory: Path, files: dict[str, str], node: str | None, timeout: int
) -> str:
    for name in (conf.on_disk(directory).keys() & conf.FILES) - files.keys():
        (directory / name).unlink()
    for name, text in files.items():
        storage.write((directory / name).resolve(), text)
    try:
        _activate(daemon, "restarted", node, timeout)
    except MotleyError as error:
        return f" The previous configuration was put back, and failed too: {error}"
    return " The previous configuration is running again; correct the change and rerun."
