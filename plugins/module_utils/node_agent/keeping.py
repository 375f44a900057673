"""Compare a node's state with what the boot servers hold of it."""

from __future__ import annotations

import base64
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MotleyError
from ..netboot import protocol
from . import look, sealing, state
from .servers import Answer, Servers

NO_TPM = (
    "This node has no TPM 2.0, so its munge key and SSH host keys would lie unsealed on the boot "
    "servers. Enable its TPM, or accept that with node_agent_require_tpm: false."
)


class Copy(NamedTuple):
    server: str
    serial: int
    state: dict[str, Any]


def copies(answers: Sequence[Answer], key: bytes | None) -> tuple[list[Copy], list[str]]:
    """Return those that open, the newest first, and why each of the others does not."""
    opened, refusals = {}, {}
    for blob in {answer.body for answer in answers if answer.status == 200}:
        try:
            serial, data = sealing.unseal(blob, key)
            opened[blob] = serial, state.unpack(data)
        except MotleyError as error:
            refusals[blob] = str(error)
    found = [Copy(each.server, *opened[each.body]) for each in answers if each.body in opened]
    return sorted(found, key=lambda copy: -copy.serial), sorted(set(refusals.values()))


def compare(root: Path, more: Sequence[str], require_tpm: bool, check_mode: bool) -> dict[str, Any]:
    """Return as `blob` what the servers are to be given, unless they have it.

    Only names leave the node unsealed.
    """
    note = look.note(root)
    if note.get("kind") != protocol.COMPUTE:
        return {"reason": "Nothing is kept of the technician's image."}
    if not (note["kept"] or look.is_configured(root)):
        why = "Nothing is kept of this node until 'site' has configured it."
        return {"reason": why, "blank": True, "warnings": [] if check_mode else [why]}
    if require_tpm and not look.has_tpm(root):
        raise MotleyError(NO_TPM)
    now, key = state.collect(root, state.parse_paths(more)), sealing.derive(root)
    answers = Servers(root).ask(protocol.KEPT_URL)
    held = copies(answers, key)[0]
    silent = [each for each in answers if each.status not in (200, 404)]
    warnings = [f"What is kept there is unknown. {each.complaint}" for each in silent]
    current = [copy for copy in held if copy.state == now]
    if current and len(current) + len(silent) == len(answers):
        if not check_mode:
            look.amend(root, kept=True, fault=None)
        return {"warnings": warnings}
    names = state.differing(held[0].state if held else {}, now)
    after = "".join(f"{name}\n" for name in names) or "the same, on every boot server\n"
    header = {"before_header": "kept", "after_header": "kept"}
    result = {"changed": True, "paths": names, "diff": [{**header, "before": "", "after": after}]}
    if check_mode:
        return result
    serial = max([int(time.time()), *(copy.serial + 1 for copy in held)])
    return {**result, "blob": base64.b64encode(sealing.seal(state.pack(now), serial, key)).decode()}
