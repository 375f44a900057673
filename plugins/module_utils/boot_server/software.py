"""Install dnsmasq, nginx and iPXE without starting a service of theirs, and find the loaders."""

from __future__ import annotations

import pwd
from pathlib import Path
from typing import Any

from .. import services
from ..command import run, which
from ..errors import MotleyError
from ..packages import apt, manager, repositories
from ..packages.converge import Wanted, converge
from ..packages.site import Site
from ..part import Data
from ..rehearsal import step
from .places import USER, Places

# The builds that use the firmware's own driver come first, since they work with any NIC.
_LOADERS = {
    "bios": ("/usr/lib/ipxe/undionly.kpxe", "/usr/share/ipxe/undionly.kpxe"),
    "x86_64": (
        "/usr/lib/ipxe/snponly.efi",
        "/usr/share/ipxe/ipxe-snponly-x86_64.efi",
        "/usr/lib/ipxe/ipxe.efi",
        "/usr/share/ipxe/ipxe-x86_64.efi",
    ),
    "aarch64": ("/usr/share/ipxe/arm64-efi/snponly.efi", "/usr/lib/ipxe/ipxe-arm64.efi"),
}


def loaders(plan: Data, places: Places) -> dict[str, Path]:
    found = {}
    for name, usual in _LOADERS.items():
        given = plan["loaders"].get(name)
        paths = map(places.under, [given] if given else usual)
        if path := next(filter(Path.is_file, paths), None):
            found[name] = path
    return found


def require_loaders(plan: Data, places: Places) -> None:
    found = loaders(plan, places)
    if lacking := [name for name in plan["needs"] if name not in found]:
        raise MotleyError(
            " ".join(
                f"{plan['needs'][name]}: no iPXE for {name} is installed here. Put one on this "
                f"server, and name it in boot_server_loaders: {{{name}: PATH}}."
                for name in lacking
            )
        )


def _packages(plan: Data, places: Places) -> list[str]:
    rpm, found = manager.is_dnf(), loaders(plan, places)
    names = set() if which("nginx") else {"nginx"}
    if not which("dnsmasq"):
        names.add("dnsmasq" if rpm else "dnsmasq-base")
    for name in set(plan["needs"]) - set(found):
        names.add(f"ipxe-bootimgs-{'aarch64' if name == 'aarch64' else 'x86'}" if rpm else "ipxe")
    return sorted(names)


def install(plan: Data, site: Site, places: Places, check_mode: bool) -> dict[str, Any]:
    # Debian's nginx enables itself. The run after a killed one must know that it is not the site's.
    mark = places.note("installing-nginx")
    if not which("nginx") and not check_mode:
        places.save(mark.stem, {})
    result: dict[str, Any] = {}
    try:
        if names := _packages(plan, places):
            with repositories.reaching(site), apt.unstarted("nginx"):
                result = converge(Wanted(names), check_mode)
    finally:
        if mark.exists() and not check_mode:
            if which("nginx"):
                if services.is_active("nginx"):
                    services.control("stop", "nginx")
                run(["systemctl", "disable", "nginx"])
            mark.unlink()
    if not (check_mode and result.get("changed")):
        require_loaders(plan, places)
    return repositories.merged(result, _account(check_mode))


def _account(check_mode: bool) -> dict[str, Any]:
    try:
        pwd.getpwnam(USER)
    except KeyError:
        if not check_mode:
            nowhere = ("--home-dir=/nonexistent", "--no-create-home", "--shell=/usr/sbin/nologin")
            run(["useradd", "--system", "--user-group", *nowhere, USER])
        return step(f"account {USER}", "absent", "present")
    return {}
