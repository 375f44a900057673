"""Judge a wave. A host passes only on a result that says so."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils.careful.trial import NO_JOB
from ..hostlist import compress
from ..reports import by_message

Data = Mapping[str, Any]


def complaint(result: Data | None, word: str) -> str | None:
    """Say what is wrong, unless a task's result holds this word."""
    if result and result.get(word):
        return None
    return str((result or {}).get("msg") or "it gave no answer")


def faults(
    wave: Data, plan: Data, tried: Data | None, checked: Mapping[str, Data | None]
) -> dict[str, str]:
    """`tried` is the controller's result, and `checked` each visited host's own."""
    found = {}
    for host, result in checked.items():
        if said := complaint(result, "passed"):
            found[host] = said
    if said := complaint(tried, "ran"):
        found.update(dict.fromkeys(wave["nodes"] or wave["hosts"], f"{NO_JOB}: {said}"))
    host_of = {node: host for host, node in plan["nodes"].items()}
    found.update({host_of[n]: text for n, text in (tried or {}).get("faults", {}).items()})
    return found


def to_hold(
    wave: Data, out: Mapping[str, str], reverted: Collection[str], stuck: Collection[str]
) -> list[str]:
    """Return the changed nodes that must stay out of service.

    One that is back as it was is not held for a job that Slurm would not accept.
    """
    changed = [host for host in wave["hosts"] if host in wave["nodes"]]
    excused = {host for host in reverted if out.get(host, NO_JOB).startswith(NO_JOB)}
    return [host for host in changed if host in stuck or (host in out and host not in excused)]


def _sentences(found: Mapping[str, str]) -> list[str]:
    return by_message([(host, f"{text.rstrip('.')}.") for host, text in found.items()])


def report(
    plan: Data,
    index: int,
    why: Mapping[str, str],
    reverted: Collection[str],
    stuck: Mapping[str, str],
    out: Mapping[str, str],
) -> str:
    """`stuck` could not be reverted, and the nodes in `out` fail their check as they are now."""
    waves = plan["waves"]
    said = [f"Wave {index + 1} of {len(waves)} failed.", *_sentences(why)]
    if reverted:
        said.append(f"Slurm's files are as they were before on {compress(reverted)}.")
    elif not stuck:
        reached = [host for wave in waves[: index + 1] for host in wave["hosts"]]
        said.append(f"The change stays on {compress(reached)}, and went no further.")
    if stuck:
        said += ["Not reverted:", *_sentences(stuck)]
    if news := {host: text for host, text in out.items() if text != why.get(host)}:
        said += ["Checked again:", *_sentences(news)]
    if held := to_hold(waves[index], out, reverted, stuck):
        said.append(f"Out of service, and first in the next run: {compress(held)}.")
    return " ".join([*said, "Correct the change and run again."])
