"""Decide what the database is to hold.

The note says, for each key that the inventory has listed, whether Motley `created` it and which
`fields` it set. Only those are ever removed or cleared.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..values import suggest
from . import model
from .model import Fields, Objects, describe, inherited, lineage, names, of_kind, value
from .sacctmgr import Job

Note = Mapping[str, Mapping[str, Any]]


def merged(found: Objects, wanted: Objects, note: Note) -> dict[str, dict[str, str]]:
    """Lay the inventory over the database, and clear the fields that it has ceased to set."""
    goal = {key: dict(fields) for key, fields in found.items()}
    for key in goal.keys() & note.keys():
        for field in note[key]["fields"]:
            # Slurm has no empty description; and nobody keeps rights by leaving the inventory.
            revoked = field == "AdminLevel" and key != "user root"
            if revoked or (key in wanted and model.KINDS[field] not in ("text", "level")):
                goal[key].pop(field, None)
    for key, fields in wanted.items():
        goal.setdefault(key, {}).update(fields)
    for key in of_kind(goal, "account"):
        if key != "account root":
            goal[key].setdefault("Parent", "root")
    if f"qos {model.GATE_QOS}" in wanted:
        allowed = names(inherited(goal, model.ROOT, "QOS"))
        if model.GATE_QOS not in allowed:
            goal[model.ROOT]["QOS"] = ",".join(sorted([*allowed, model.GATE_QOS]))
    return goal


def _references(key: str, fields: Fields) -> list[str]:
    kind, *words = key.split()
    accounts = words[1:] if kind == "member" else names(fields.get("Parent"))
    qos = [name for field in ("QOS", "DefaultQOS", "Preempt") for name in names(fields.get(field))]
    return [*(f"account {name}" for name in accounts), *(f"qos {name}" for name in qos)]


def check(goal: Objects, wanted: Objects, note: Note) -> None:
    """Refuse what refers to nothing. What is on its way out does not count."""
    known = {key for key in goal if key in wanted or not note.get(key, {}).get("created")}
    for key, fields in wanted.items():
        for other in _references(key, fields):
            if other not in known:
                kind, name = other.split()
                near = suggest(name, [each.split()[1] for each in known if each.startswith(kind)])
                raise InputError(
                    f"The {describe(key)} needs the {describe(other)}, which is neither declared "
                    f"nor one of the site's own in the database.{near} Declare it in "
                    f"slurm_accounts_{'qos' if kind == 'qos' else 'tree'}."
                )
    for key in (*of_kind(goal, "account"), *of_kind(goal, "member")):
        if key in known and any(each in wanted for each in lineage(goal, key)):
            default, allowed = (inherited(goal, key, field) for field in ("DefaultQOS", "QOS"))
            if default and default not in names(allowed):
                raise InputError(
                    f"The {describe(key)} would have the default QOS {default}, and may use only "
                    f"{allowed}. Correct its qos or its default_qos."
                )


def prune(
    goal: dict[str, dict[str, str]],
    leaving: Collection[str],
    jobs: Sequence[Job] | None,
    needed: Collection[str],
) -> list[str]:
    """Take out of the goal what nothing uses any more, and say why the rest stays."""
    reasons = dict.fromkeys(needed, "a partition or another cluster uses it")
    for job in jobs or ():
        account = job.account or goal.get(f"user {job.user}", {}).get("DefaultAccount")
        for key in (f"member {job.user} {account}", f"account {account}", f"qos {job.qos}"):
            reasons[key] = f"job {job.id} uses it"
    if jobs is None:
        reasons = dict.fromkeys(leaving, "slurmctld cannot be asked for its jobs")
    going = {key for key in leaving if key not in reasons}
    while True:  # What stays keeps all that it refers to.
        used = {other: key for key in goal.keys() - going for other in _references(key, goal[key])}
        if not going & used.keys():
            break
        reasons.update({key: f"the {describe(used[key])} uses it" for key in going & used.keys()})
        going -= used.keys()
    for key in going:
        del goal[key]
    accounts = defaultdict(list)
    for key in of_kind(goal, "member"):
        accounts[key.split()[1]].append(key.split()[2])
    for user in {key.split()[1] for key in going if key.startswith("member ")}:
        fields = goal.get(f"user {user}", {})
        if not accounts[user]:
            goal.pop(f"user {user}", None)
        elif fields.get("DefaultAccount") not in accounts[user]:
            fields["DefaultAccount"] = min(accounts[user])
    return [
        f"The {describe(key)} is no longer declared, and stays for now: {reasons[key]}."
        for key in sorted(leaving)
        if key in goal
    ]


def differences(key: str, old: Fields, new: Fields) -> list[str]:
    return [f for f in {**old, **new} if value(key, old, f) != value(key, new, f)]


def stranded(goal: Objects, jobs: Sequence[Job], elsewhere: Collection[str]) -> list[Job]:
    """Return the jobs whose owner would have no place in their account."""

    def place(job: Job) -> str:
        account = job.account or goal.get(f"user {job.user}", {}).get("DefaultAccount")
        return f"member {job.user} {account}"

    return [job for job in jobs if place(job) not in goal and place(job) not in elsewhere]


def noted(found: Objects, wanted: Objects, note: Note) -> dict[str, dict[str, Any]]:
    """Return the note's entries for what is declared."""
    return {
        key: {
            "created": key not in found or bool(note.get(key, {}).get("created")),
            "fields": sorted(fields),
        }
        for key, fields in wanted.items()
    }


def diff(found: Objects, goal: Objects) -> dict[str, str]:
    sides = {"before": "", "after": ""}
    for key in sorted({*found, *goal}):
        changed = differences(key, found.get(key, {}), goal.get(key, {}))
        if changed or (key in found) != (key in goal):
            for side, objects in (("before", found), ("after", goal)):
                if key in objects:
                    shown = (
                        f" {f}={objects[key][f]}" for f in sorted(changed) if f in objects[key]
                    )
                    sides[side] += f"{describe(key)}:{''.join(shown)}\n"
    return {"before_header": "accounts", "after_header": "accounts", **sides}
