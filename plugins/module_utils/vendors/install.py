"""Bring a node to a recipe: refuse first, then packages, files, modules and access."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from .. import distribution, dkms, files, reboot
from ..command import run
from ..errors import MotleyError
from ..hardware.record import discover
from ..hardware.table import BUILT_IN, Table
from ..packages import frozen, manager
from ..packages.converge import NotOfferedError, converge
from ..packages.repositories import merged, reaching
from ..part import Data
from . import boards, devices, offers
from .part import VendorPart
from .recipe import Recipe, label

_NOTICE = "# Written by Motley.\n"


def ensure(
    part: VendorPart,
    wanted: Data,
    options: Data,
    stack: Data,
    replace: bool,
    check_mode: bool,
    table: Table = BUILT_IN,
) -> dict[str, Any]:
    hardware, site = discover(table=table), options.get("site")
    survey = {
        "hardware": hardware,
        "distribution": distribution.current()._asdict(),
        "stack": stack,
        part.key: part.look(hardware, manager.installed()),
    }
    recipe = part.plan(part.parse(wanted, part.key), options, survey)
    group = part.group(options)
    gid = devices.group_id(group, f"{part.key}_group")
    has = offers.installed()
    wrong = offers.unmet(recipe, has)
    if frozen.is_frozen():
        frozen.refuse([f"{name} {recipe.held.get(name) or ''}".strip() for name in wrong])
    if not replace:
        replaced = [name for name in wrong if name in has]
        _refuse_if_busy(part, hardware, replaced + [b.url for b in boards.due(recipe.boards)])
    was_stuck = _is_stuck(part, recipe, hardware)

    with reaching(site), offers.undone_on_error(recipe, check_mode) as undo:
        copies = {} if check_mode else boards.fetch(recipe.boards, site)
        results = [offers.prepare(recipe, site, bool(wrong), check_mode)]
        try:
            packages = offers.resolve(part.key, recipe, has)
        except NotOfferedError as error:
            if not check_mode:
                raise
            results.append(_unseen(recipe, wrong, error))
        else:
            converge(packages, True)  # It too has refusals.
            undo.pop_all()
            if was_stuck and (wrong or copies):
                # Noted first, since after a kill nothing would show that something has changed.
                reboot.note(
                    part.key, "its driver started without what is now installed", check_mode
                )
            results.append(converge(packages, check_mode))
        results.append(boards.run(recipe.boards, copies, check_mode))
    results.append(_write_files(part.key, recipe, group, check_mode))
    if recipe.modules or recipe.devices:
        results.append(_start(part, recipe, gid, table, check_mode))
    return merged(*results)


def install(part: VendorPart, wanted: Data, options: Data, survey: Data) -> Recipe:
    """In an image: install what `ensure` would, for the kernel that the survey names."""
    recipe = part.plan(part.parse(wanted, part.key), options, survey)
    has = offers.installed()
    offers.prepare(recipe, options.get("site"), bool(offers.unmet(recipe, has)), False)
    converge(offers.resolve(part.key, recipe, has, survey[part.key]["kernel"]), False)
    _write_files(part.key, recipe, None, False)  # So that the linker's cache is the image's own.
    return recipe


def _refuse_if_busy(part: VendorPart, hardware: Data, changes: Sequence[str]) -> None:
    busy = devices.users(devices.files_of(part.cards(hardware))) if changes and part.drivers else []
    if busy:
        raise MotleyError(
            f"Nothing was changed: {', '.join(changes)} would change while the cards are in use "
            f"by {', '.join(busy)}. Use the playbook upgrade, which drains the node first, or set "
            f"{part.key}_replace when using the role alone."
        )


def _is_stuck(part: VendorPart, recipe: Recipe, hardware: Data) -> bool:
    """A module that found no firmware stays loaded, and does not try its cards again."""
    return bool(part.undriven(hardware)) and any(map(devices.is_loaded, recipe.modules))


def _unseen(recipe: Recipe, wrong: Sequence[str], error: NotOfferedError) -> dict[str, Any]:
    after = "".join(f"{name}\n" for name in wrong if name not in recipe.absent)
    headers = dict.fromkeys(("before_header", "after_header"), "packages")
    return {
        "changed": True,
        "diff": [{**headers, "before": "", "after": after}],
        "warnings": [f"{error} (Check mode adds no repository, and updates no package list.)"],
    }


def _write_files(key: str, recipe: Recipe, group: str | None, check_mode: bool) -> dict[str, Any]:
    texts = {
        f"/etc/modules-load.d/motley-{key}.conf": "".join(f"{m}\n" for m in recipe.modules),
        f"/etc/udev/rules.d/70-motley-{key}.rules": devices.rules(recipe.devices, group),
        **recipe.files,
    }
    paths = {str(devices.ROOT / path.lstrip("/")): text for path, text in texts.items()}
    entries = [
        files.Entry(path, content=(_NOTICE + text).encode(), mode="0644")
        if text
        else files.Entry(path, "absent")
        for path, text in paths.items()
    ]
    result = files.sync(entries, check_mode)
    # Every time, so that a run killed before this point is made good.
    if not check_mode and any("/ld.so.conf.d/" in path and text for path, text in paths.items()):
        run(["ldconfig"])
    return result


def _start(
    part: VendorPart, recipe: Recipe, gid: int | None, table: Table, check_mode: bool
) -> dict[str, Any]:
    if offers.is_kernel_changing():
        return {"warnings": [f"The driver of {part.what} will be loaded with the new kernel."]}
    if recipe.dkms and not check_mode:
        faults = dkms.unready(os.uname().release, False)
        if own := [fault for fault in faults if fault.startswith(f"DKMS module {recipe.dkms}")]:
            raise MotleyError(f"{'; '.join(own)}.")
    loaded = devices.load(recipe.modules, check_mode)
    hardware = discover(table=table)
    cards, undriven = part.cards(hardware), part.undriven(hardware)
    stale = devices.stale(recipe.modules)
    reasons = reboot.reasons()
    reason = reasons.get(part.key) if undriven else None
    if stale:
        reason = f"the loaded module {', '.join(stale)} is not the installed one"
    reboot.note(part.key, reason, check_mode)
    warnings = [f"This node needs a reboot for {part.what}: {reason}."] if reason else []
    if undriven and not (reason or check_mode or f"{part.key}_board" in reasons):
        complaint = (
            f"No driver has taken {', '.join(map(label, undriven))}. Look in the kernel's log "
            "for missing firmware or an unknown card."
        )
        if len(undriven) == len(cards):
            raise MotleyError(complaint)
        warnings.append(complaint)
    granted = devices.grant(devices.files_of(cards), gid, check_mode)
    return merged(loaded, granted, {"warnings": warnings})
