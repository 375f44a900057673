"""Set a recipe against what the node has and what its repositories offer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from .. import dkms, files, reboot
from ..errors import MotleyError
from ..packages import apt_sources, dnf_sources, manager, repositories
from ..packages.converge import NotOfferedError, Wanted
from ..packages.site import Site
from . import boards, devices
from .recipe import Recipe
from .versions import fits, is_older, plain

Installed = Mapping[str, str]


def installed() -> dict[str, str]:
    return {name: package.version for name, package in manager.installed().items()}


def unmet(recipe: Recipe, has: Installed) -> list[str]:
    """Return the packages that must be installed, replaced or removed."""
    needed = {**dict.fromkeys(recipe.present), **recipe.held}
    wrong = [name for name, version in needed.items() if not fits(version, has.get(name))]
    return wrong + [name for name in recipe.absent if name in has]


def is_kernel_changing() -> bool:
    """The running kernel's modules say nothing about the one that is about to boot."""
    return "kernel" in reboot.reasons()


@contextmanager
def undone_on_error(recipe: Recipe, check_mode: bool) -> Iterator[ExitStack]:
    """Put the recipe's repositories back as they were, unless the yielded stack is emptied."""
    kind = dnf_sources if manager.is_dnf() else apt_sources
    saved = [
        files.Entry(str(path), content=path.read_bytes(), mode=f"{path.stat().st_mode & 0o777:04o}")
        if path.is_file()
        else files.Entry(str(path), "absent")
        for repository in recipe.repositories
        for path in kind.paths(repository.name)
    ]

    def undo() -> None:
        if not check_mode and files.sync(saved, False)["changed"]:
            manager.refresh()

    with ExitStack() as stack:
        stack.callback(undo)
        yield stack


def prepare(recipe: Recipe, site: Site | None, needed: bool, check_mode: bool) -> dict[str, Any]:
    """Add the repositories, and where packages are `needed` have fresh lists of all."""
    results = [repositories.ensure(recipe.repositories, site, check_mode)]
    if needed and recipe.epel:
        results.append(repositories.epel(site, check_mode))
    if needed and not check_mode:
        if not results[0]["changed"]:
            results.append({"warnings": manager.refresh()})
        names = {*recipe.held, *recipe.present} - set(installed())
        if recipe.components and not all(manager.available(names).values()):
            try:
                results.append(repositories.components(recipe.components, check_mode))
            except MotleyError as error:  # What is missing says more, and is refused next.
                results.append({"warnings": [str(error)]})
    return repositories.merged(*results)


def resolve(name: str, recipe: Recipe, has: Installed, kernel: str | None = None) -> Wanted:
    """Choose every package's exact version, or refuse. `kernel` replaces the running one."""
    wrong = unmet(recipe, has)
    moves = recipe.follow or any(recipe.held.get(package) and package in has for package in wrong)
    needed = {**dict.fromkeys(recipe.present), **recipe.held}
    open_ones = [package for package, version in recipe.held.items() if moves and not version]
    optional = [package for package in recipe.optional if package not in has]
    offered = manager.available({*wrong, *open_ones, *optional})
    exact = {**has, **_choose({p: needed[p] for p in wrong if p in needed}, offered, recipe)}
    exact.update({package: offered[package][0] for package in open_ones if offered[package]})
    for floor in recipe.floors:
        if is_older(exact[floor.package], floor.version):
            raise MotleyError(
                f"{floor.package} {plain(exact[floor.package])} is too old for {floor.card}, "
                f"which needs {floor.version} or later. {recipe.remedy}."
            )
    extra = [package for package in optional if offered[package]]
    if recipe.dkms and wrong:
        if obstacles := dkms.obstacles(kernel):
            raise MotleyError(f"Nothing was installed: {'; '.join(obstacles).rstrip('.')}.")
        extra += dkms.headers(kernel)
    if not (recipe.dkms or recipe.boards or extra or is_kernel_changing()):
        _require_modules(recipe, kernel)
    return Wanted(
        present=[*recipe.present, *extra],
        name=name,
        pinned={package: exact[package] for package in recipe.held},
        restored={**_followers(recipe, has), **{p: None for p in recipe.absent if p in has}},
    )


def rehearse(recipe: Recipe, site: Site | None) -> None:
    """Refuse what could not be installed now, even where it is installed already."""
    if not (recipe.held or recipe.present or recipe.boards):
        return
    with repositories.reaching(site), undone_on_error(recipe, False):
        prepare(recipe, site, True, False)
        has = {k: v for k, v in installed().items() if not recipe.held.get(k)}
        resolve("rehearsal", recipe, has)
        boards.fetch(recipe.boards, site)


def _choose(
    versions: Mapping[str, str | None], offered: Mapping[str, Sequence[str]], recipe: Recipe
) -> dict[str, str]:
    fitting = {name: [v for v in offered[name] if fits(versions[name], v)] for name in versions}
    lacking = [
        f"{name} {versions[name] or ''}".rstrip()
        + (f" (they have {', '.join(offered[name][:8])})" if offered[name] else "")
        for name in versions
        if not fitting[name]
    ]
    if lacking:
        raise NotOfferedError(
            f"Nothing was installed: the repositories lack {', '.join(lacking)}. {recipe.remedy}."
        )
    return {name: found[0] for name, found in fitting.items()}


def _require_modules(recipe: Recipe, kernel: str | None) -> None:
    for module in recipe.modules:
        if not devices.exists(module, kernel):
            raise MotleyError(
                f"Nothing was installed: this host's kernel has no module {module}. "
                f"{recipe.module_remedy}."
            )


def _followers(recipe: Recipe, has: Installed) -> dict[str, str | None]:
    """One that the new release has dropped is removed. A side-by-side install stays."""
    if not recipe.follow:
        return {}
    old, new = recipe.follow
    names = [
        name
        for name, version in has.items()
        if fits(old, version)
        and name not in recipe.held
        and not re.search(r"amdgpu|\d\.\d+\.\d+$", name)
    ]
    return {
        name: next((version for version in offered if fits(new, version)), None)
        for name, offered in manager.available(names).items()
    }
