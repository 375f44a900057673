"""Refuse, for all hosts at once, what a host role could not carry out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..module_utils.errors import InputError, MotleyError
from ..module_utils.host_role import Groups, HostRole
from ..module_utils.part import Data
from .reports import by_message


def check(roles: Sequence[HostRole], surveys: Mapping[str, Data], groups: Groups) -> list[str]:
    """Raise on what must not happen, and return warnings."""
    refused = []
    for host, survey in surveys.items():
        for role in roles:
            found = survey.get(role.key, {})
            if found.get("error"):
                refused.append((host, found["error"]))
            elif found.get("applies"):
                try:
                    role.check(survey)
                except MotleyError as error:
                    refused.append((host, str(error)))
    if refused:
        raise InputError(" ".join(by_message(refused)))
    warnings = []
    for role in roles:
        if seen := {host: survey for host, survey in surveys.items() if role.key in survey}:
            warnings += role.compare(seen, groups)
    return warnings
