"""On the worker: install a kubelet and join it, or bring one that has joined to its stack."""

from __future__ import annotations

import http.client
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import attempt, run, wait_until
from ..container_runtime import units
from ..errors import MotleyError
from ..files import Entry
from ..packages import manager
from ..packages.repositories import merged
from ..packages.site import Site
from . import config, join, overlay, packages, state
from .options import Options
from .part import PART

Data = Mapping[str, Any]
Step = dict[str, Any]
_DEVICE_MANAGER = "/var/lib/kubelet/device-plugins/kubelet.sock"  # Whatever --root-dir says.
_CHECKPOINTS = ("cpu_manager_state", "memory_manager_state")


def install(wanted: Data, site: Site, check_mode: bool) -> Step:
    """Do all that needs no token, which then has to last only for the join itself."""
    return merged(
        join.prerequisites(check_mode), packages.install(wanted["version"], site, check_mode)
    )


def enter(wanted: Data, options: Options, plan: Data, check_mode: bool) -> Step:
    found = state.look(manager.installed())
    if found["joined"]:  # An earlier run's attempt has come through since the survey.
        return {"changed": False}
    settings = wanted["config"]
    unit = join.unit(plan["name"], options.node_ip)
    entries = join.entries(plan, options.node_ip)
    entries += overlay.entries(unit, settings, packaged=True, swapoff=_needs_swapoff(settings))
    try:
        written = _replace(entries, _checkpoints(found), check_mode)
        if not check_mode:
            services.enable(state.UNIT, check_mode)
            _await(settings, options.join_timeout)
    except MotleyError:
        attempt(["systemctl", "disable", "--now", state.UNIT])
        raise
    finally:
        if not check_mode:
            join.BOOTSTRAP.unlink(missing_ok=True)
    return {**merged(written), "changed": True, "started": True}


def hold(wanted: Data, options: Options, site: Site, replace: bool, check_mode: bool) -> Step:
    """Only with `replace` is a kubelet that has joined moved, or restarted."""
    found = state.look(manager.installed())
    ours = join.UNIT_FILE.exists()
    steps = [join.prerequisites(check_mode)] if ours else []
    departures = PART.departures(wanted, {PART.key: found})
    if departures and replace:
        steps += _move(wanted, found, ours, options.join_timeout, site, check_mode)
    elif found["packaged"] and found["whole"]:
        steps.append(packages.install(found["version"], site, check_mode))
    if departures and not replace:
        text = (
            f"The node departs from its stack: {departures[0]}. It was left alone, since pods "
            "may be running: run 'upgrade', or set kubelet_replace on a drained node."
        )
        steps.append({"warnings": [text]})
    started = bool(departures and replace)
    if units.exists(state.UNIT):
        steps.append({"changed": services.enable(state.UNIT, check_mode)})
        if not (started or found["running"]):
            started = True
            if not check_mode:
                services.control("start", state.UNIT)
                _await(config.effective(found, found["laid"]), options.join_timeout)
    if ours:  # A run that was killed may have left its token.
        steps.append(files.sync([Entry(str(join.BOOTSTRAP), "absent", secret=True)], check_mode))
    version = wanted["version"] if departures and replace else found["version"]
    return {**merged(*steps, {"changed": started}), "started": started, "version": version}


def _move(
    wanted: Data, found: Data, ours: bool, seconds: int, site: Site, check_mode: bool
) -> list[Step]:
    settings = wanted["config"]
    packaged = found["packaged"] or found["version"] != wanted["version"]
    unit = units.text(state.UNIT, without=overlay.UNIT_FILE)
    swapoff = ours and _needs_swapoff(settings)
    entries = overlay.entries(unit, settings, packaged=packaged, swapoff=swapoff)
    steps = [packages.install(wanted["version"], site, check_mode)] if packaged else []
    keys = config.differing(found, settings)
    checkpoints = _checkpoints(found) if config.voids_checkpoints(keys) else []
    before = [_as_it_is(Path(entry.dest)) for entry in entries]
    steps.append(_replace(entries, checkpoints, check_mode))
    if not check_mode:
        try:
            _await(config.effective(found, settings), seconds)
        except MotleyError as error:
            if not steps[-1]["changed"]:
                raise
            _replace(before, checkpoints, check_mode)
            raise MotleyError(f"{error} Its settings are as they were.") from None
    return steps


def _needs_swapoff(settings: Data) -> bool:
    return settings.get("failSwapOn") is not False


def _checkpoints(found: Data) -> list[Path]:
    return [Path(found["root"], name) for name in _CHECKPOINTS]


def _as_it_is(path: Path) -> Entry:
    text = storage.read(path)
    return Entry(str(path), "absent" if text is None else "file", (text or "").encode())


def _replace(entries: Sequence[Entry], checkpoints: Sequence[Path], check_mode: bool) -> Step:
    """The kubelet is down while its files change, so a killed run leaves no restart owing."""
    if check_mode:
        return files.sync(entries, check_mode)
    services.control("stop", state.UNIT)
    for path in checkpoints:
        path.unlink(missing_ok=True)
    written = files.sync(entries, check_mode)
    run(["systemctl", "daemon-reload"])
    run(["systemctl", "start", state.UNIT], timeout=660)
    return written


def _is_healthy(settings: Data) -> bool:
    """Its health port opens early. The device manager starts last, after the CPU manager."""
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(_DEVICE_MANAGER):
            return False
    port, address = settings.get("healthzPort", 10248), settings.get("healthzBindAddress")
    if not port:
        return True
    host = "127.0.0.1" if address in (None, "", "0.0.0.0", "::") else address
    link = http.client.HTTPConnection(host, port, timeout=10)
    try:
        link.request("GET", "/healthz")
        return link.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        link.close()


def _await(settings: Data, seconds: int) -> None:
    """Wait until the kubelet answers and has its certificate; give up early if it keeps exiting."""
    faults: list[str] = []

    def settled() -> bool:
        process = next(units.processes("kubelet"), None)
        exits = int(units.show(state.UNIT, "NRestarts").get("NRestarts") or 0)
        if not (process and _is_healthy(settings)):
            faults[:] = ["does not come up"]
        elif not state.identity(units.flags(process.argv))[0]:
            faults[:] = ["gets no certificate (see 'kubectl get csr')"]
        else:
            faults.clear()
        return not faults or exits >= 3

    wait_until(settled, seconds)
    if faults:
        raise MotleyError(f"The kubelet {faults[0]}: {units.last_words(state.UNIT)}.")
