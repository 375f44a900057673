"""The boot step. The initramfs runs it in the new root, before systemd."""

from __future__ import annotations

import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..command import attempt
from ..errors import MotleyError
from ..netboot import protocol
from . import identity, keeping, look, paths, sealing, state
from .servers import Answer, Servers, arguments

Say = Callable[[str], None]
# How long a server that does not answer is waited for, when the others have nothing.
PATIENCE_S = 90
UNASKED = "What was kept is unknown"
_IDENTITY = ("name", "mac", "dns", "search", "hosts", "login", "require_tpm", "interval")


def _rounds(servers: Servers, path: str, say: Say) -> Iterator[list[Answer]]:
    pause = 2.0
    while True:
        answers = servers.ask(path)
        yield answers
        say(f"Waiting for {path}. {'; '.join(each.complaint for each in answers)}")
        time.sleep(random.uniform(0.5, 1.5) * pause)
        pause = min(2 * pause, 30)


def _identity(servers: Servers, say: Say) -> dict[str, Any]:
    rounds = _rounds(servers, protocol.IDENTITY_URL, say)
    offered = (answer.mapping() for answers in rounds for answer in answers)
    return next(each for each in offered if all(key in each for key in _IDENTITY))


def _kept(root: Path, servers: Servers, require_tpm: bool, say: Say) -> dict[str, Any] | None:
    """Return None only if every server says that it has nothing."""
    deadline = time.monotonic() + PATIENCE_S
    for answers in _rounds(servers, protocol.KEPT_URL, say):
        statuses = {each.status for each in answers}
        if statuses == {404}:
            return None
        if 200 in statuses:
            break
        if 404 in statuses and time.monotonic() > deadline:
            silent = "; ".join(each.complaint for each in answers if each.status != 404)
            raise MotleyError(f"{UNASKED}: {silent}.")
    if require_tpm and not look.has_tpm(root):
        raise MotleyError("What was kept is not restored: this node has no TPM now.")
    opened, refusals = keeping.copies(answers, sealing.derive(root))
    if not opened:
        raise MotleyError(f"What was kept does not open: {'; '.join(refusals)}. Run 'site'.")
    return opened[0].state


def _restore(root: Path, kept: dict[str, Any]) -> None:
    try:
        state.restore(root, kept)
    except (MotleyError, OSError) as error:
        for unit in paths.DAEMONS:
            (root / paths.WANTS / unit).unlink(missing_ok=True)
        raise MotleyError(f"What was kept does not fit this image: {error}.") from None


def boot(root: Path, say: Say) -> None:
    servers, began = Servers(root), time.time()
    kind = json.loads((root / paths.MANIFEST).read_bytes())["kind"]
    given = _identity(servers, say)
    addresses = [each.partition("/")[0] for each in arguments(root)["address"].split(",")]
    identity.name(root, given, addresses)
    if not look.has_tpm(root):  # udev has yet to run.
        attempt(["modprobe", "--quiet", "--all", "tpm_crb", "tpm_tis"])
    restored, fault = False, None
    try:
        if kept := _kept(root, servers, given["require_tpm"], say):
            restored = kind == protocol.COMPUTE
            _restore(root, kept if restored else state.host_keys_of(kept))
    except MotleyError as error:
        restored, fault = False, str(error)
    identity.admit(root, given["login"])
    identity.make_host_keys(root)
    found = {"kind": kind, "restored": restored, "kept": restored, "fault": fault, "began": began}
    look.amend(root, **found, interval=given["interval"], assigned=servers.assignment())
    how = "as it was kept" if restored else "blank" if kind == protocol.COMPUTE else "for service"
    say(f"{given['name']} starts {how}. {fault or ''}")
