"""slurm.conf's keys for accounting, priority and the enforcement of limits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.slurmdbd.conf import PORT
from ..module_utils.values import parse_count

SETTINGS = ("slurmdbd_port",)
STORAGE_TYPE = "accounting_storage/slurmdbd"
# Fair share and QOS decide, and waiting breaks ties: a week of it is a tenth of either.
_PRIORITY = {
    "PriorityType": "priority/multifactor",
    "PriorityWeightFairshare": "100000",
    "PriorityWeightQOS": "100000",
    "PriorityWeightAge": "10000",
    "PriorityWeightPartition": "10000",
    "PriorityWeightJobSize": "1000",
}


def port(options: Mapping[str, Any]) -> str:
    given = options.get("slurmdbd_port")
    number = parse_count(PORT if given is None else given, "slurmdbd_port", minimum=1)
    if number > 65535:
        raise InputError(f"slurmdbd_port is {given!r}. Write a port, 65535 or less.")
    return str(number)


def keys(
    hosts: Sequence[str],
    gres: Iterable[str],
    settings: Mapping[str, str],
    options: Mapping[str, Any],
) -> dict[str, str]:
    """Take the addresses of slurmdbd's hosts, the nodes' Gres, and slurm.conf's other keys."""
    others = {key.lower(): value for key, value in settings.items()}
    found: dict[str, str] = {}
    if len(hosts) > 2:
        raise InputError(
            f"The group slurm_database has {len(hosts)} hosts. Slurm takes one and a backup."
        )
    if hosts:
        cgroups = "cgroup" in others.get("proctracktype", "cgroup")
        found = {
            "AccountingStorageType": STORAGE_TYPE,
            **dict(zip(("AccountingStorageHost", "AccountingStorageBackupHost"), hosts)),
            "AccountingStoragePort": port(options),
            **({"AccountingStorageTRES": tres} if (tres := _tres(gres)) else {}),
            "JobAcctGatherType": f"jobacct_gather/{'cgroup' if cgroups else 'linux'}",
            **_PRIORITY,
        }
        for key, remedy in (
            ("AccountingStorageType", "Remove it, or empty the group slurm_database."),
            ("AccountingStoragePort", "Remove it, and set slurmdbd_port."),
        ):
            if others.get(key.lower(), found[key]).lower() != found[key]:
                raise InputError(
                    f"slurm_settings.{key} is {others[key.lower()]!r}, and the slurmdbd of the "
                    f"group slurm_database needs {found[key]}. {remedy}"
                )
    return found


def _tres(gres: Iterable[str]) -> str:
    """Each kind alone, which counts all its types together, and each type."""
    names = set()
    for part in filter(None, (part for text in gres for part in text.lower().split(","))):
        name, *rest = (word for word in part.split(":") if word != "no_consume")
        names.add(name)
        if len(rest) > 1:
            names.add(f"{name}:{rest[0]}")
    return ",".join(f"gres/{name}" for name in sorted(names))
