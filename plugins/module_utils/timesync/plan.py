"""What the role will do to a host, from its survey and the first controller's."""

from __future__ import annotations

from ..part import Data


def _part(survey: Data | None) -> Data:
    found: Data = (survey or {}).get("timesync", {})
    return found


def is_stranded(survey: Data, reference: Data | None) -> bool:
    """Say whether a host that did not ask for chrony would have no controller to follow."""
    found, first = _part(survey), _part(reference)
    if not found.get("applies") or found["ours"] or found["wanted"]["asked"]:
        return False
    return bool(found["wanted"]["follows"] and first and not first.get("serves"))


def is_busy(survey: Data) -> bool:
    """A controller measures every job's time limit by its own clock."""
    jobs = survey.get("slurm", {}).get("cluster", {}).get("jobs") or {}
    return bool(_part(survey).get("busy") or jobs.get("nodes"))


def _steps(survey: Data) -> bool:
    found = _part(survey)
    if not (found.get("applies") and found["can_set"]):
        return False
    return bool(found["wanted"]["step_under_jobs"] or not is_busy(survey))


def _gets_true_time(survey: Data) -> bool:
    found = _part(survey)
    if found.get("applies"):
        wanted = found["wanted"]
        return _steps(survey) and bool(wanted["servers"] or wanted["pools"] or found["ptp"])
    return bool(found.get("theirs") and not found["theirs"]["problem"])


def will_agree(survey: Data, reference: Data) -> bool:
    """Say whether the role is going to bring two clocks together."""
    if _steps(survey) and _part(survey)["wanted"]["follows"] and _part(reference).get("serves"):
        return True
    managed = _part(survey).get("applies") or _part(reference).get("applies")
    return bool(managed) and _gets_true_time(survey) and _gets_true_time(reference)
