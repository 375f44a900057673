"""What the node's repositories can supply of the driver, and making them do so."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .. import dkms
from ..errors import MotleyError
from ..packages import manager, repositories
from ..packages.converge import not_offered
from ..packages.versions import matches, upstream
from . import packaging, plan, support
from .options import Options
from .plan import Node, Plan
from .state import VERSION


def add_sources(
    options: Options, node: Node, site: Mapping[str, Any], check_mode: bool
) -> dict[str, Any]:
    steps = []
    if plan.needs_repository(options, node):
        steps.append(repositories.ensure([packaging.repository(node.system)], site, check_mode))
    if node.system.name == "rhel" and "dkms" not in manager.installed():
        steps.append(repositories.epel(site, check_mode))
    debians = node.system.name == "debian" and plan.source(options, node) == "distribution"
    if debians and not (options.packages or node.now["installed"] or node.now["loaded"]):
        # One from non-free and one from contrib.
        samples = ["nvidia-smi", *[packaging.PERSISTENCED] * options.persistence]
        if not check_mode and not all(manager.available(samples).values()):
            manager.refresh()
        if not all(manager.available(samples).values()):
            steps.append(repositories.components(packaging.DEBIAN_COMPONENTS, check_mode))
    return repositories.merged(*steps)


def newest(options: Options, node: Node) -> Plan:
    """Choose the newest version that serves every card and is on offer in full."""
    refusals = []
    for version in _versions(options, node):
        try:
            made = plan.make(version, options, node)
        except MotleyError as error:
            refusals.append(str(error))
            continue
        lacking = _lacking(made, node, made.pinned)
        if not lacking:
            return made
        # A version that the cards could use says more than one that they could not.
        refusals.insert(sum(r.startswith("Nothing") for r in refusals), refusal(lacking))
    raise MotleyError(
        next(iter(refusals), None)
        or "The repositories have no NVIDIA driver. Enable restricted (Ubuntu), set "
        "nvidia_source: nvidia, or name your repository's packages in nvidia_packages."
    )


def _versions(options: Options, node: Node) -> list[str]:
    rows = packaging.rows(node.system, plan.source(options, node))
    templates = options.packages[:1] or {r.modules(k) for r in rows for k in support.FLAVOURS}
    names = set()
    for template in templates:
        prefix, marker, suffix = template.partition("{branch}")
        pattern = re.escape(prefix) + (r"[0-9]+" if marker else "") + re.escape(suffix)
        names |= {name for name in manager.names_from(prefix) if re.fullmatch(pattern, name)}
    found = {upstream(v) for offered in manager.available(sorted(names)).values() for v in offered}
    versions = filter(VERSION.fullmatch, found)
    return sorted(versions, key=lambda v: [int(part) for part in v.split(".")], reverse=True)


def missing(packages: Mapping[str, str | None], installed: Mapping[str, Any]) -> dict[str, str]:
    """Return those that are not installed as wanted, with "" where any version will do."""
    return {
        name: version or ""
        for name, version in packages.items()
        if name not in installed or (version and not matches(version, installed[name].version))
    }


def obstacles(made: Plan, node: Node, installed: Mapping[str, Any]) -> list[str]:
    """Say why the plan could not be installed with the package lists as they are."""
    wanted = missing({**made.pinned, **dict.fromkeys(made.companions), **made.tools}, installed)
    found = _lacking(made, node, wanted)
    if must_build(made, node, installed):
        found += dkms.obstacles(node.kernel)
    return found


def must_build(made: Plan, node: Node, installed: Mapping[str, Any]) -> bool:
    changes = missing(dict.fromkeys(made.driver, made.version), installed)
    modules = made._replace(driver=list(changes)) if node.now["loaded"] else made
    return modules.is_built_here


def refusal(obstacles: list[str]) -> str:
    return f"Nothing was installed: {'; '.join(obstacles)}."


def _lacking(made: Plan, node: Node, wanted: Mapping[str, str]) -> list[str]:
    """Say what is not on offer, each kind of package with its remedy."""

    def absent(names: list[str]) -> Iterator[str]:
        yield from not_offered({name: wanted[name] for name in names if wanted.get(name)})
        free = [name for name in names if wanted.get(name) == ""]
        for name, offered in (manager.available(free) if free else {}).items():
            if not offered:
                yield f"the repositories lack {name}"

    fabric = (
        "Debian carries none: set nvidia_source: nvidia with a driver version from NVIDIA's "
        "repository, or add that package to a repository of yours"
        if node.system.name == "debian" and "nvidia-driver-cuda" not in made.driver
        else "Choose a version that has one, or add that package to a repository of yours"
    )
    other = "Choose a version on offer, or check motley_mirrors.nvidia-cuda"
    for names, remedy in (
        (made.driver, "Choose a version on offer, or another nvidia_source"),
        (made.fabric_manager, f"NVSwitches need the driver's exact Fabric Manager. {fabric}"),
        (made.companions, "Enable contrib (Debian), or set nvidia_persistence: false"),
        (list(made.tools), other),
    ):
        if lacking := list(absent(names)):
            return [*lacking[:-1], f"{lacking[-1]}. {remedy}"]
    return []


def companions(made: Plan, installed: Mapping[str, Any]) -> dict[str, str]:
    """Choose versions: a later branch's, from another repository, would bring its driver along."""
    chosen = {}
    moves = missing(dict.fromkeys(made.driver, made.version), installed)
    names = [name for name in made.companions if moves or name not in installed]
    for name, offered in (manager.available(names) if names else {}).items():
        fitting = [v for v in offered if upstream(v) == made.version]
        if name not in installed:
            with suppress(ValueError):
                branch = support.branch(made.version)
                fitting += [v for v in offered if support.branch(upstream(v)) <= branch]
            fitting += offered
        if fitting:
            chosen[name] = fitting[0]
    return chosen
