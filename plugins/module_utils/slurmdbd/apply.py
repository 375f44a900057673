"""Bring a database host to its plan: packages, the server, slurmdbd.conf and the daemon.

What slurmdbd last loaded is noted on the host, as for the other Slurm daemons.
"""

from __future__ import annotations

import pwd
import re
import secrets
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import attempt, run, which
from ..errors import MotleyError
from ..packages import manager, repositories
from ..packages.converge import Wanted, converge
from ..part import Data
from ..slurm import hidden
from ..slurm.conf import MARK
from ..slurm.daemon import version
from ..slurm.text import Files
from ..slurm_host import logs
from . import conf, daemon, database, mariadb
from .role import existing

_PACKAGES = {
    "apt": {"slurmdbd": "slurmdbd", "sacctmgr": "slurm-client", "client": "mariadb-client"},
    "dnf": {"slurmdbd": "slurm-slurmdbd", "sacctmgr": "slurm", "client": "mariadb"},
}
_START_TIMEOUT = 120
_DROP_IN = "/etc/systemd/system/slurmdbd.service.d/motley-user.conf"


def apply(plan: Data, password: str | None, site: Data, check_mode: bool) -> dict[str, Any]:
    directory = Path(plan["directory"])
    before = existing(directory)
    kept = plan.get("text") and _with_password(plan["text"], before, password, directory)
    if kept and before is not None:
        return _edit(plan, kept, before, check_mode)
    old = conf.parse(before or "", directory)
    settings = {**conf.place(old), **plan["settings"]}
    local = settings["StorageHost"] == "localhost"
    if password is None:
        password = secrets.token_urlsafe(24) if before is None else old.get("storagepass")
    if password:
        settings["StoragePass"] = password

    steps = [mariadb.configure(plan["mariadb"], plan["memory_mib"], check_mode)] if local else []
    steps += [_install(plan["packages"], local, site, check_mode)]
    steps += [{"changed": _add_user(settings["SlurmUser"], plan["uid"], check_mode)}]
    if local:
        steps += [{"changed": mariadb.ensure(check_mode)}]

    unit = attempt(["systemctl", "cat", "slurmdbd"]).out
    if "pidfile" not in map(str.lower, settings):
        # A unit that starts it unprivileged lets it write only to its own directory.
        own = re.search(r"^RuntimeDirectory=([\w-]+)", unit, re.MULTILINE)
        settings["PidFile"] = f"/run/{own[1]}/slurmdbd.pid" if own else "/run/slurmdbd.pid"
    text = kept or conf.render(settings)
    keys = conf.parse(text, directory)
    if not check_mode:
        adopts = before is not None and not storage.load_state("slurmdbd")
        if adopts and services.is_active("slurmdbd") and daemon.answers(old):
            storage.save_state("slurmdbd", {conf.NAME: before, "version": version("slurmdbd")})
        steps += [{"changed": _log_in(keys)}, {"changed": database.create(keys)}]
    entry = files.Entry(
        str(directory / conf.NAME),
        content=text.encode("utf-8", "surrogateescape"),
        owner=settings["SlurmUser"],
        mode="0600",
        redact=conf.SECRETS,
        backup=before is not None and not before.startswith(MARK),
    )
    written = files.sync([entry, *_beside(keys, unit)], check_mode)
    steps += [written, {"changed": services.enable("slurmdbd", check_mode)}]
    action = _run(directory, text, before, plan["timeout"], check_mode)
    return {**repositories.merged(*steps, {"changed": bool(action)}), "action": action}


def _with_password(text: str, before: str | None, password: str | None, directory: Path) -> str:
    """Return an adopted file with the host's passwords, or with the inventory's."""
    known = hidden.secrets(before or "")
    if password and password != conf.parse(before or "", directory).get("storagepass"):
        edited = Files({conf.NAME: text})
        edited.set(conf.NAME, {"StoragePass": password})
        text = edited.texts()[conf.NAME]
    return hidden.restore(text, known, conf.NAME, "Set slurmdbd_storage_password.")


def _edit(plan: Data, text: str, before: str, check_mode: bool) -> dict[str, Any]:
    """An adopted host keeps its packages, its log rotation and, unless asked, MariaDB's tuning."""
    directory = Path(plan["directory"])
    steps: list[dict[str, Any]] = []
    if plan["mariadb"]:
        steps += [mariadb.configure(plan["mariadb"], plan["memory_mib"], check_mode)]
        steps += [{"changed": mariadb.ensure(check_mode)}]
    steps += [{"changed": services.enable("slurmdbd", check_mode)}]
    if not storage.load_state("slurmdbd") and services.is_active("slurmdbd"):
        if text == before:
            return {**repositories.merged(*steps), "action": None}
        if not check_mode:
            storage.save_state("slurmdbd", {conf.NAME: before, "version": version("slurmdbd")})
    keys, old = (conf.parse(each, directory) for each in (text, before))
    if not check_mode and any(keys.get(k) != old.get(k) for k in keys if k.startswith("storage")):
        steps += [{"changed": _log_in(keys)}, {"changed": database.create(keys)}]
    content = text.encode("utf-8", "surrogateescape")
    entry = files.Entry(
        str(directory / conf.NAME), content=content, redact=hidden.REDACT, backup=True
    )
    steps += [files.sync([entry], check_mode)]
    action = _run(directory, text, before, plan["timeout"], check_mode)
    return {**repositories.merged(*steps, {"changed": bool(action)}), "action": action}


def _install(given: list[str], local: bool, site: Data, check_mode: bool) -> dict[str, Any]:
    """What is already there, from whatever source, is used as it is."""
    usual = _PACKAGES["dnf" if manager.is_dnf() else "apt"]
    names = [usual[program] for program in ("slurmdbd", "sacctmgr") if not which(program)]
    names = list(given) if names and given else names
    names += [] if database.client() else [usual["client"]]
    names += ["mariadb-server"] if local and not mariadb.is_installed() else []
    names += logs.packages()
    if not names:
        return {}
    with repositories.reaching(site):
        added = repositories.epel_for(names, site, check_mode)
        return repositories.merged(added, converge(Wanted(names), check_mode))


def _add_user(name: str, uid: int | None, check_mode: bool) -> bool:
    """Slurm's RPMs leave it out."""
    try:
        pwd.getpwnam(name)
    except KeyError:
        if uid is None:
            raise MotleyError(f"SlurmUser is {name}, who is unknown here. Add the user.") from None
        if not check_mode:
            home = ["--home-dir=/nonexistent", "--no-create-home", "--shell=/sbin/nologin"]
            run(["useradd", "--system", f"--uid={uid}", *home, name])
        return True
    return False


def _log_in(keys: database.Keys) -> bool:
    """Make sure that slurmdbd will get in, since it would only try for ever. True for a change."""
    refusal = database.refusal(keys)
    if refusal is None:
        return False
    if conf.place(keys)["StorageHost"] == "localhost":
        mariadb.admit(keys)
        refusal = database.refusal(keys)
    if refusal:
        raise MotleyError(
            f"The database {database.describe(keys)} cannot be used: {refusal}. {conf.NAME} is "
            "unchanged. Check the slurmdbd_storage_* variables, and the user's grants."
        )
    return True


def _beside(keys: database.Keys, unit: str) -> list[files.Entry]:
    user, log = keys["slurmuser"], keys.get("logfile", "")
    shipped = re.search(r"^User=(\S+)", unit, re.MULTILINE)
    state = "file" if shipped and shipped[1] != user else "absent"
    drop_in = f"{MARK}.\n[Service]\nUser={user}\nGroup=\n"
    entries = [
        files.Entry(_DROP_IN, state, drop_in.encode(), mode="0644"),
        logs.entry("motley-slurmdbd", {"slurmdbd": log}),
    ]
    if log:
        entries += [files.Entry(str(Path(log).parent), "directory", owner=user, force=False)]
    return entries


def _run(
    directory: Path, text: str, before: str | None, patience: int, check_mode: bool
) -> str | None:
    """Return what it took to have slurmdbd answer with this configuration."""
    loaded = storage.load_state("slurmdbd")
    now = {conf.NAME: text, "version": version("slurmdbd")}
    active = services.is_active("slurmdbd")
    if active and loaded == now and daemon.answers(conf.parse(text, directory)):
        return None
    action = "restarted" if active else "started"
    if check_mode:
        return action
    # Another Slurm's first start converts the database, which must not be interrupted.
    converts = loaded.get("version") != now["version"] and database.has_tables(conf.parse(text))
    previous = loaded.get(conf.NAME, before)
    try:
        if active and converts and before == text:
            daemon.wait(directory, patience)
        daemon.restart(directory, patience if converts else _START_TIMEOUT)
    except MotleyError as error:
        message = f"{error} {_last_errors(directory)}"
        if converts and not isinstance(error, daemon.ExitedError):
            message += " It may be converting the database, and is left running. Run again later."
        elif previous not in (None, text):
            message += _go_back(directory, previous)
        raise MotleyError(message) from error
    storage.save_state("slurmdbd", now)
    return action


def _last_errors(directory: Path) -> str:
    # It parses its file before it opens its log, and then looks at -V.
    parsed = attempt(["slurmdbd", "-V"])
    log = conf.read(directory).get("logfile", "")
    said = parsed.err if parsed.code else attempt(["tail", "-n", "30", log]).out
    errors = [line for line in said.splitlines() if re.search(r"\b(error|fatal):", line)][-3:]
    if not errors:
        return "See its journal for why."
    return "It said: " + " | ".join(re.sub(conf.SECRETS, "********", e) for e in errors) + "."


def _go_back(directory: Path, text: str) -> str:
    keys = conf.parse(text, directory)
    content = text.encode("utf-8", "surrogateescape")
    owner = keys.get("slurmuser", "root")
    try:
        files.sync([files.Entry(str(directory / conf.NAME), content=content, owner=owner)], False)
        _log_in(keys)
        daemon.restart(directory, _START_TIMEOUT)
    except MotleyError as error:
        return f" The previous configuration was put back, and failed too: {error}"
    return " The previous configuration is running again; correct the change and rerun."
