"""The kubelet's package, from the Kubernetes project's repository for its minor version."""

from __future__ import annotations

import re
from typing import Any

from .. import distribution, storage
from ..errors import MotleyError
from ..packages import apt, manager, repositories
from ..packages.converge import Wanted, converge, not_offered
from ..packages.site import Site, mirrors
from ..packages.source import Repository
from ..packages.versions import matches
from . import versions

NAME = "kubernetes"
_NOTE = "kubelet-repositories"
_FARTHEST_MOVE = 3  # Minor versions, by the skew policy.


def repository(name: str, minor: int, rpm: bool) -> Repository:
    url = f"https://pkgs.k8s.io/core:/stable:/v1.{minor}/{'rpm' if rpm else 'deb'}"
    if rpm:
        return Repository(name, url, f"{url}/repodata/repomd.xml.key")
    return Repository(name, url, f"{url}/Release.key", "/")


def add_source(version: str, site: Site, check_mode: bool) -> dict[str, Any]:
    """Each minor version has a source of its own, so that a rollout finds the way there and back.

    A mirror without {path} is one repository for all of them.
    """
    mirror, minor = mirrors(site).get(NAME, {}), versions.minor(version)
    had: dict[str, int] = storage.load_state(_NOTE)
    if mirror is None:
        due = {}
    elif "{path}" in mirror.get("url", "{path}"):
        near = {each for each in had.values() if abs(each - minor) <= _FARTHEST_MOVE}
        due = {f"{NAME}-1.{each}": each for each in sorted({*near, minor})}
    else:
        due = {NAME: minor}
    known = {**had, **due}
    if known != had and not check_mode:  # First, so that a killed run forgets no source.
        storage.save_state(_NOTE, known)
    listed = [repository(name, each, manager.is_dnf()) for name, each in known.items()]
    named = {name: mirror if name in due else False for name in known}
    try:
        result = repositories.ensure(listed, {**site, "mirrors": named}, check_mode)
    except MotleyError as error:
        raise MotleyError(re.sub(rf"(mirrors\.{NAME})-1\.\d+", r"\1", str(error))) from None
    if due != known and not check_mode:
        storage.save_state(_NOTE, due)
    return result


def lacks(version: str, site: Site, check_mode: bool) -> list[str]:
    if add_source(version, site, check_mode)["changed"] and check_mode:
        return []  # The source has not been added, so its offers are unknown.
    return not_offered({"kubelet": version})


def install(version: str, site: Site, check_mode: bool) -> dict[str, Any]:
    """Install and hold it. A kubelet that runs goes on running its old file."""
    have, steps = manager.installed().get("kubelet"), []
    missing = not (have and have.whole and matches(version, have.version))
    if missing:
        distribution.current().require("the kubelet")
    # An adopted kubelet needs no source until it moves. Those that Motley added follow the mirror.
    if missing or storage.load_state(_NOTE):
        steps.append(add_source(version, site, check_mode))
    with repositories.reaching(site), apt.unstarted("kubelet"):
        steps.append(converge(Wanted(name="kubelet", pinned={"kubelet": version}), check_mode))
    return repositories.merged(*steps)
