"""Install the exporters that the host's repositories offer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from .. import distribution
from ..command import attempt, which
from ..errors import MotleyError
from ..host_role import Need
from ..packages import apt, manager, repositories
from ..packages.converge import Wanted, converge
from ..packages.repositories import Repository, merged
from ..part import Data
from ..rehearsal import step
from . import catalog, plan, state
from .catalog import Exporter

_INFLUXDATA = "https://repos.influxdata.com"
_RADEON = "https://repo.radeon.com"
# These listen on no port, and have no unit to replace.
_SENSORS = Exporter(
    "sensors", "lm-sensors", 0, "", ("sensors",), ("lm-sensors",), ("lm_sensors",), (),
    "Add the distribution's repository",
)  # fmt: skip
_NFTABLES = Exporter(
    "filter", "nftables", 0, "", ("nft",), ("nftables",), ("nftables",), (),
    "Add the distribution's repository",
)  # fmt: skip


def program(exporter: Exporter) -> str | None:
    return next(filter(None, map(which, exporter.programs)), None)


def _names(exporter: Exporter) -> tuple[str, ...]:
    return exporter.rpm if manager.is_dnf() else exporter.deb


def _offered(exporter: Exporter) -> str | None:
    return next(filter(manager.offers, _names(exporter)), None)


def repository(job: str, wanted: Data, system: distribution.Distribution) -> Repository | None:
    """Return the vendor's repository, for an exporter that was asked for by name."""
    if job == "telegraf":
        key = f"{_INFLUXDATA}/influxdata-archive.key"
        if system.name == "rhel":
            return Repository("influxdata", f"{_INFLUXDATA}/stable/{system.arch}/main", key)
        return Repository("influxdata", f"{_INFLUXDATA}/debian", key, "stable", ("main",))
    if job == "amd" and wanted["jobs"][job] and (system.name, system.arch) == ("ubuntu", "x86_64"):
        url = f"{_RADEON}/device-metrics-exporter/apt/{wanted['amd_version']}"
        key = f"{_RADEON}/rocm/rocm.gpg.key"
        return Repository("amd-exporter", url, key, system.codename, ("main",))
    return None


def needs(wanted: Data, hardware: Data, system: distribution.Distribution) -> list[Need]:
    """Whether a node has a BMC or sensors shows only on the node, so an image gets those too."""
    fits = {"dcgm": plan.gpus(hardware, "nvidia"), "amd": plan.gpus(hardware, "amd")}
    due = [e for e in catalog.EXPORTERS if wanted["jobs"][e.job] is not False]
    due += [_NFTABLES] * wanted["filter"] + [_SENSORS] * (wanted["sensors"] is not False)
    return [
        Need(
            each.rpm if system.name == "rhel" else each.deb,
            _is_required(each, wanted),
            each.programs,
            each.packaged,
            repository=repository(each.job, wanted, system),
        )
        for each in due
        if fits.get(each.job, True)
    ]


def _is_required(exporter: Exporter, wanted: Data) -> bool:
    """Say whether its variable is true, and not `auto`."""
    return bool(wanted["jobs"].get(exporter.job, wanted.get(exporter.job)))


def _lack(exporter: Exporter) -> str:
    return (
        f"{exporter.title} is not installed, since the repositories lack {_names(exporter)[0]}. "
        f"{exporter.remedy}, or set exporters_{exporter.job}: false."
    )


def _look_again(absent: Sequence[Exporter], wanted: Data, site: Data, check_mode: bool) -> Data:
    """Add the repositories that may have these, and update the lists."""
    found = (repository(each.job, wanted, distribution.current()) for each in absent)
    sources = [each for each in found if each]
    if check_mode:  # Without the network, since the survey does this too.
        lists = step("package lists", "without " + ", ".join(e.title for e in absent), "updated")
        return merged(lists, *(step(f"repository {s.name}", "absent", s.url) for s in sources))
    steps = [repositories.ensure(sources, site, False)] if sources else []
    if catalog.NODE in absent:
        try:
            steps.append(repositories.epel(site, False))
        except MotleyError as error:
            steps.append({"warnings": [str(error)]})
    return merged(*steps, {"warnings": manager.refresh()})


def ensure(
    exporters: Sequence[Exporter], wanted: Data, site: Data, check_mode: bool
) -> tuple[list[Exporter], dict[str, Any]]:
    """Return the exporters that the host then has, and the result."""
    helpers = [_NFTABLES] * bool(wanted["filter"] and exporters)
    helpers += [_SENSORS] * (wanted["sensors"] is not False and plan.has_sensors())
    missing = [each for each in (*exporters, *helpers) if not program(each)]
    if not missing:
        return list(exporters), {}
    steps: list[Data] = []
    tried = state.load().get("lacking", [])
    offers = {each: _offered(each) for each in missing}
    # What was looked for in vain is not looked for at every run, but taken once it is offered.
    due = [e for e in missing if not offers[e] and (e.job not in tried or _is_required(e, wanted))]
    with repositories.reaching(site):
        if due:
            steps.append(dict(_look_again(due, wanted, site, check_mode)))
            offers.update({} if check_mode else {each: _offered(each) for each in due})
        lacking = [each for each in missing if not offers[each]]
        unsure = due if check_mode else []
        for each in lacking:
            if each not in unsure and _is_required(each, wanted):
                raise MotleyError(f"No exporter was changed: {_lack(each)}")
        steps.append({"warnings": [_lack(each) for each in lacking if each not in unsure]})
        if not check_mode:
            state.note(lacking=[each.job for each in lacking])
        packages = {each: name for each, name in offers.items() if name}
        if packages and check_mode:
            steps.append(step("packages", "", "\n".join(sorted(packages.values()))))
        elif packages:
            steps.append(_install_what_can_be(packages, wanted))
            lacking = [each for each in missing if not program(each)]
    return [each for each in exporters if each not in lacking], merged(*map(dict, steps))


def _install(packages: Mapping[Exporter, str]) -> dict[str, Any]:
    state.note(installing=sorted({*state.load().get("installing", []), *(e.job for e in packages)}))
    with ExitStack() as stack:
        for each in packages:
            for unit in each.packaged:  # Debian would start it at once, open to all.
                stack.enter_context(apt.unstarted(unit))
        return converge(Wanted(list(packages.values())), False)


def _install_what_can_be(packages: Mapping[Exporter, str], wanted: Data) -> dict[str, Any]:
    """One that conflicts with the host's DCGM, say, must not keep the others out."""
    with suppress(MotleyError):
        return _install(packages)
    steps = []
    for each, name in packages.items():
        try:
            steps.append(_install({each: name}))
        except MotleyError as error:
            if _is_required(each, wanted):
                raise
            remedy = f"To do without it, set exporters_{each.job}: false."
            steps.append({"warnings": [f"{each.title} cannot be installed: {error} {remedy}"]})
    return merged(*steps)


def disable_packaged() -> None:
    """Keep down the services of the packages that Motley has just installed."""
    if jobs := state.load().get("installing"):
        for unit in (u for each in catalog.EXPORTERS if each.job in jobs for u in each.packaged):
            attempt(["systemctl", "disable", "--now", unit])
        state.note(installing=[])
