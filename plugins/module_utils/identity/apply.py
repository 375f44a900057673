"""The role's steps on a host."""

from __future__ import annotations

from typing import Any

from ..command import which
from ..errors import MotleyError
from ..packages import repositories
from ..packages.converge import Wanted, converge
from ..part import Data
from . import accounts, directory, login, numbers, sssd, sudo


def check(wanted: Data, secrets: Data) -> list[str]:
    sssd.can_join(wanted["directory"], secrets)
    return directory.examine(wanted, secrets)


def apply(wanted: Data, secrets: Data, site: Data, check_mode: bool) -> dict[str, Any]:
    # Again, since the packages of the roles before this one may have brought accounts.
    if found := accounts.conflicts(wanted):
        raise MotleyError(f"Accounts disagree: {numbers.refusal(found)}")
    source = wanted["directory"]
    probes = check(wanted, secrets) if source else []
    # Before any package can take a number from the list.
    results = [accounts.carry_out(accounts.creations(wanted), check_mode)]
    packages = sssd.packages(source) if source else []
    packages += ["sudo"] * bool(wanted["sudo_rules"] and not which("visudo"))
    if packages:
        with repositories.reaching(site):
            results.append(converge(Wanted(packages), check_mode))
    results.append(sudo.converge(wanted, check_mode))
    if source:
        results.append(sssd.converge(source, secrets, probes, check_mode))
        if not source["direct"] and results[-1]["changed"]:  # Only now can it be asked.
            directory.examine(wanted, secrets)
        results.append(login.converge(wanted["make_homes"], check_mode))
    results.append(accounts.memberships(wanted, check_mode))
    return repositories.merged(*results)
