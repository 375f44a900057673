"""The kubelet's package, from the Kubernetes project's repository for its minor version."""

from __future__ import annotations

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
    single = mirror and "{path}" not in mirror.get("url", "{path}")
    name = NAME if single else f"{NAME}-1.{minor}"
    had: dict[str, int] = storage.load_state(_NOTE)
    # The version's own, and those that the mirror as it now is has no use for, to be removed.
    kept = {} if mirror is None else {k: v for k, v in had.items() if (k == NAME) == bool(single)}
    gone = {k: v for k, v in had.items() if k not in kept}
    now = {} if mirror is None else {name: minor}
    if not check_mode and not now.items() <= had.items():
        storage.save_state(_NOTE, {**had, **now})
    listed = [repository(k, v, manager.is_dnf()) for k, v in {**gone, **now}.items()]
    named = {**dict.fromkeys(gone, False), **dict.fromkeys(now, mirror)}
    try:
        result = repositories.ensure(listed, {**site, "mirrors": named}, check_mode)
    except MotleyError as error:
        raise MotleyError(str(error).replace(f"mirrors.{name}", f"mirrors.{NAME}")) from None
    if gone and not check_mode:
        storage.save_state(_NOTE, {**kept, **now})
    return result


def lacks(version: str, site: Site, check_mode: bool) -> list[str]:
    if add_source(version, site, check_mode)["changed"] and check_mode:
        return []  # The source has not been added, so its offers are unknown.
    return not_offered({"kubelet": version})


def install(version: str, site: Site, check_mode: bool) -> dict[str, Any]:
    """Install and hold it. A kubelet that runs goes on running its old file."""
    have, steps = manager.installed().get("kubelet"), []
    if not (have and have.whole and matches(version, have.version)):
        distribution.current().require("the kubelet")
        steps.append(add_source(version, site, check_mode))
    with repositories.reaching(site), apt.unstarted("kubelet"):
        steps.append(converge(Wanted(name="kubelet", pinned={"kubelet": version}), check_mode))
    return repositories.merged(*steps)
