"""The role's part in the survey and in the checks."""

from __future__ import annotations

import pwd
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import storage
from ..distribution import Distribution
from ..errors import MotleyError
from ..host_role import Groups, HostRole, Need
from ..lines import some
from ..part import Data
from . import accounts, homes, numbers, sssd, sudo
from . import options as variables

_DEBIAN_SLURM_UID = 64030


def _slurm_user() -> list[Any]:
    text = ""
    with suppress(OSError):
        text = storage.read(Path("/etc/slurm/slurm.conf")) or ""
    name = (re.findall(r"^\s*SlurmUser\s*=\s*([\w.-]+)", text, re.M | re.I) or ["slurm"])[-1]
    try:
        return [name, pwd.getpwnam(name).pw_uid]
    except KeyError:
        return [name, None]


def _has_work(wanted: Data) -> bool:
    if wanted["directory"] or accounts.creations(wanted):
        return True
    if storage.load_state("identity").get("members", {}) != wanted["members"]:
        return True
    results = (accounts.memberships(wanted, True), sudo.converge(wanted, True))
    return any(result["changed"] or result.get("warnings") for result in results)


def _granted() -> list[str]:
    """Return the users who have keys or groups from an earlier list."""
    with suppress(MotleyError, OSError):
        state = storage.load_state("identity")
        return sorted(set(state.get("keyed", [])).union(*state.get("members", {}).values()))
    return []


class Identity(HostRole):
    key = "identity"
    options = variables.OPTIONS
    borrows = ("__discovery_role",)

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        return variables.parse(options, options.get("__discovery_role") == self.key)

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        found = {"applies": False, "asks": False, "homes": False, "slurm_user": _slurm_user()}
        if wanted is None:
            return {**found, "granted": _granted()}
        try:
            conflicts, objection = accounts.conflicts(wanted), sudo.objection(wanted)
            found.update(applies=bool(objection) or _has_work(wanted), objection=objection)
            found.update(homes=homes.are_wanted(wanted), asks=bool(wanted["directory"]))
        except (MotleyError, OSError) as error:
            return {**found, "error": str(error)}
        personal = {
            database: {name: number for name, number in all_.items() if numbers.is_personal(number)}
            for database, all_ in numbers.local().items()
        }
        return {**found, "conflicts": conflicts, "personal": personal}

    def needs(self, wanted: Data, hardware: Data, system: Distribution) -> list[Need]:
        source = wanted["directory"]
        names = sssd.packages(source, system.name == "rhel") if source else []
        found = [Need([name], units=["sssd"]) for name in names]
        return found + [Need(["sudo"], True, ["visudo"])] * bool(wanted["sudo_rules"])

    def check(self, survey: Data) -> None:
        if objection := survey[self.key]["objection"]:
            raise MotleyError(f"visudo refuses identity_sudo_rules: {objection}. Correct the rule.")

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        on = {host: s[self.key] for host, s in surveys.items() if s[self.key]["wanted"]}
        ignore = {name for found in on.values() for name in found["wanted"]["ignore"]}
        places: dict[str, list[str]] = {}
        for host, found in on.items():
            for text in found["conflicts"]:
                places.setdefault(text, []).append(host)
        wrong = [f"{text.removesuffix('here')}on {some(at)}" for text, at in places.items()]
        slurm = _slurm_mismatch(surveys, ignore)
        if not wrong:
            # As they will be, so that lists which differ between hosts show too.
            coming = {host: _with_listed(found) for host, found in on.items()}
            wrong = list(numbers.disagreements(coming, ignore))
        if on and not wrong and slurm:
            wrong = slurm
        if wrong:
            raise MotleyError(f"Accounts disagree: {numbers.refusal(wrong)}")
        remedy = "Slurm's daemons refuse each other unless it is the same everywhere."
        return [f"{text}. {remedy}" for text in slurm or _slurm_risk(surveys)] + _unrevoked(surveys)


def _unrevoked(surveys: Mapping[str, Data]) -> list[str]:
    """Taking the last name off the lists turns the role off, and so takes nothing away."""
    left = {h: s["identity"]["granted"] for h, s in surveys.items() if s["identity"].get("granted")}
    if not left:
        return []
    return [
        f"{some(left)}: the role identity is off, so the SSH keys and groups that it gave to "
        f"{some(sorted(set().union(*left.values())))} stay. To remove those that are no longer "
        "listed, set identity_enabled to true."
    ]


def _with_listed(found: Data) -> numbers.Numbers:
    listed = numbers.listed(found["wanted"])
    return {
        database: {**known, **listed[database]} for database, known in found["personal"].items()
    }


def _slurm_mismatch(surveys: Mapping[str, Data], ignore: set[str]) -> list[str]:
    users: dict[str, dict[object, list[str]]] = {}
    for host, survey in surveys.items():
        name, uid = survey["identity"]["slurm_user"]
        if uid is not None and name not in ignore:
            users.setdefault(name, {}).setdefault(uid, []).append(host)
    return [
        f"Slurm's user {name} has uid {numbers.spread(places)}"
        for name, places in users.items()
        if len(places) > 1
    ]


def _slurm_risk(surveys: Mapping[str, Data]) -> list[str]:
    """Foresee the number that a package will give the user on a new host."""
    found = {host: survey["identity"] for host, survey in surveys.items()}
    uids = {each["slurm_user"][1] for each in found.values() if each["slurm_user"][0] == "slurm"}
    uid = next(iter(uids - {None}), _DEBIAN_SLURM_UID)
    new = [
        host
        for host, each in found.items()
        if each["slurm_user"] == ["slurm", None]
        and "slurm" not in (each["wanted"] or {}).get("users", {})
    ]
    if not new or uid == _DEBIAN_SLURM_UID:
        return []
    return [
        f"{some(new)}: the user slurm may not get uid {uid}, which it has on other hosts. "
        "List it in identity_users"
    ]


ROLE = Identity()
