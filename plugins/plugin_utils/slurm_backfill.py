"""Have the backfill scheduler look as far ahead as the longest job runs, or large jobs starve."""

from __future__ import annotations

from ..module_utils.errors import InputError
from .slurm_settings import add_flags, flags

# Slurm's default and its limit, in minutes.
_USUAL, _MOST = 1440, 43200


def tune(settings: dict[str, str], longest: int) -> list[str]:
    """Add the window for the longest time limit to `settings`, and return warnings."""
    if settings.get("SchedulerType", "sched/backfill") != "sched/backfill":
        return []
    given = flags(settings, "SchedulerParameters").get("bf_window")
    if given is not None and not (given.isascii() and given.isdigit() and 0 < int(given) <= _MOST):
        raise InputError(
            f"slurm_settings.SchedulerParameters has bf_window={given}. Write minutes, from 1 to "
            f"{_MOST}, or leave it to Motley."
        )
    window = int(given) if given else min(max(longest, _USUAL), _MOST)
    if window > _USUAL:
        # As many slots as by default, until they would be too coarse for short jobs.
        resolution = min(600, 60 * -(-window // _USUAL))
        add_flags(
            settings, "SchedulerParameters", f"bf_window={window}", f"bf_resolution={resolution}"
        )
    if window >= longest:
        return []
    remedy = "Raise or remove it." if window < _MOST else "That is the most that Slurm allows."
    return [
        f"bf_window is {window} minutes and a partition's time limit is {longest}, so large jobs "
        f"can starve. {remedy}"
    ]
