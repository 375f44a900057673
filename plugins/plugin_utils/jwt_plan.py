"""Decide whether Slurm takes tokens, and whose JWT key is the cluster's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ..module_utils.errors import InputError
from ..module_utils.keys.jwt import NAME
from ..module_utils.values import parse_flag
from . import slurm_settings
from .cluster import Cluster
from .hostlist import compress
from .layout import Layout
from .munge_plan import Surveys

SETTINGS = ("jwt_enabled", "jwt_key", "jwt_key_file", "slurm_config_dir")


def is_on(options: Mapping[str, Any], rest: Iterable[object], surveys: Surveys) -> bool:
    """`rest` holds each host's slurmrestd_enabled; a survey has seen the play's variables too."""
    needed = any(parse_flag(each, "slurmrestd_enabled") for each in rest if each) or any(
        survey.get("slurmrestd", {}).get("wanted") for survey in surveys.values()
    )
    if options.get("jwt_enabled") in (None, ""):
        return bool(needed or options.get("jwt_key") or options.get("jwt_key_file"))
    enabled = parse_flag(options["jwt_enabled"], "jwt_enabled")
    if needed and not enabled:
        raise InputError("jwt_enabled is false, and slurmrestd needs tokens. Remove jwt_enabled.")
    return enabled


def add_keys(
    settings: dict[str, str], what: str, cluster: Cluster, options: Mapping[str, Any]
) -> None:
    """Where Slurm takes tokens, add auth/jwt and the key's path beside the site's own values."""
    rest = (each.get("slurmrestd_enabled") for each in cluster.variables.values())
    if not is_on(options, rest, cluster.surveys):
        return
    own = f"jwt_key={options.get('slurm_config_dir') or '/etc/slurm'}/{NAME}"
    name = next((key for key in settings if key.lower() == "authaltparameters"), None)
    given = [word for word in re.split(r"\s*,\s*", settings[name] if name else "") if word]
    if other := [word for word in given if word.lower().startswith("jwt_key=") and word != own]:
        raise InputError(
            f"{what}.AuthAltParameters has {other[0]}, and Motley sets {own}. Remove it: "
            "Motley copies the key that is in use."
        )
    settings[name or "AuthAltParameters"] = ",".join(dict.fromkeys([own, *given]))
    slurm_settings.add_flags(settings, "AuthAltTypes", "auth/jwt")


def holders(layout: Layout) -> list[str]:
    return list(dict.fromkeys([*layout.controllers, *layout.database]))


def owner(primary: Mapping[str, Any], given: object) -> tuple[str, int | None]:
    """Return SlurmUser, and the number that it will get where it does not exist yet."""
    has_file = "slurm.conf" in primary["files"] and primary["cluster"]["has_state"]
    base = {
        "SlurmUser": "slurm",
        **slurm_settings.adopted(primary["cluster"]["settings"], has_file),
    }
    user = slurm_settings.overlay(base, given, "slurm_settings", (0, 0)).get("SlurmUser", "root")
    return user, (primary["uid"] or slurm_settings.DEBIAN_UID) if user == "slurm" else None


class Plan(NamedTuple):
    source: str  # The host that has the key, or else the first controller.
    hosts: list[str]  # Those that have work.
    warnings: list[str]


def choose_key(
    surveys: Surveys, layout: Layout, in_run: Collection[str], given: str | None, user: str
) -> Plan:
    """`given` is the fingerprint of the inventory's key."""
    found = {host: surveys[host]["jwt"] for host in holders(layout) if host in surveys}
    # A rebuilt controller takes the key that another host still has.
    known = [(h, f[kind]) for kind in ("in_use", "key") for h, f in found.items() if f[kind]]
    source, key = known[0] if known else (layout.controllers[0], None)
    if given and given != key and found[source]["in_use"]:
        raise InputError(
            f"{source}: the JWT key in use there differs from the one in jwt_key or jwt_key_file, "
            "and replacing it voids every token. Supply the key in use, or replace it with the "
            "playbook rotate_keys."
        )
    key, primary = given or key, layout.controllers[0]
    due = [
        host
        for host, each in found.items()
        if not each["settled"] or (each["key"], each["owner"]) != (key, user)
    ]
    if primary in due and primary not in in_run:
        raise InputError(
            f"{primary} does not have the cluster's JWT key yet, and is not in this run. "
            f"Add it: --limit '{primary},...'."
        )
    stray = [h for h, s in surveys.items() if h not in found and key and s["jwt"]["key"] == key]
    warning = (
        f"{compress(stray)}: has the JWT key, which only controllers and slurmdbd need, and with "
        f"which it can act as any user. Remove {NAME} there, and run rotate_keys."
    )
    return Plan(source, [host for host in due if host in in_run], [warning] if stray else [])
