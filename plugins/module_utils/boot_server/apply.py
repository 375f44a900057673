"""Install a plan's files and have the daemons serve them, or undo all that."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import files
from ..command import which
from ..packages.repositories import merged
from ..packages.site import Site
from ..part import Data
from ..rehearsal import own_file, step
from . import at_boot, daemons, dnsmasq, images, ipxe, nginx, nodes, software, stock
from .daemons import HTTP, NAMES
from .places import USER, Places, listing


def _checked(path: Path, text: str, validate: str) -> files.Entry:
    entry = own_file(path, text)
    return files.Entry(entry.dest, content=entry.content, mode="0644", validate=validate)


def _tftp(plan: Data, loaders: Mapping[str, Path], places: Places) -> list[files.Entry]:
    wanted = {dnsmasq.LOADERS[name][0]: path.read_bytes() for name, path in loaders.items()}
    for number, subnet in enumerate(plan["subnets"]):
        wanted[dnsmasq.script_name(number)] = ipxe.for_subnet(subnet["servers"]).encode()
    return [
        *(files.Entry(str(places.tftp / n), content=c, mode="0644") for n, c in wanted.items()),
        *(
            files.Entry(str(places.tftp / n), "absent")
            for n in listing(places.tftp)
            if n not in wanted
        ),
    ]


def _absent(name: str, places: Places) -> list[files.Entry]:
    paths = (daemons.unit_file(name, places), daemons.settings_file(name, places))
    return [files.Entry(str(path), "absent") for path in paths]


def configure(
    plan: Data, program: bytes, site: Site, places: Places, check_mode: bool
) -> dict[str, Any]:
    results = [software.install(plan, site, places, check_mode)]
    loaders = software.loaders(plan, places)
    text, stamp = nginx.configuration(plan, places, Path("/dev/log").exists())
    dhcp = {
        f"dhcp{n}": dnsmasq.configuration(plan, n, loaders, places) for n in dnsmasq.families(plan)
    }
    unused = [name for name in NAMES if name not in (HTTP, *dhcp)]
    entries = [
        files.Entry(str(places.kept), "directory", owner="root", group=USER, mode="0750"),
        files.Entry(str(places.program), content=program, mode="0644"),
        *_tftp(plan, loaders, places),
        _checked(daemons.settings_file(HTTP, places), text, f"{which('nginx')} -t -q -c %s"),
        *(
            _checked(daemons.settings_file(name, places), each, "dnsmasq --test --conf-file=%s")
            for name, each in dhcp.items()
        ),
        *(
            own_file(daemons.unit_file(n, places), daemons.unit_text(n, places))
            for n in (HTTP, *dhcp)
        ),
    ]
    with places.locked(check_mode):
        if not check_mode:
            at_boot.open_for_check_ins(places)
        results.append(files.sync(entries, check_mode))
        results += _adopt(plan, places, check_mode)
    # Without the lock, which nginx's unit takes at its start. The instance that has had TFTP must
    # let go of it before the other can have it.
    results += [daemons.retire(name, places, check_mode) for name in unused]
    results.append(files.sync([e for name in unused for e in _absent(name, places)], check_mode))
    results.append(daemons.run_nginx(plan, stamp, places, check_mode))
    results += [daemons.run_dnsmasq(name, places, check_mode) for name in reversed(dhcp)]
    return merged(*results)


def _adopt(plan: Data, places: Places, check_mode: bool) -> list[dict[str, Any]]:
    results, before = [], places.load("plan")
    if before != plan:
        results.append(step(str(places.note("plan")), "as it was", "as the inventory is now"))
    if due := stock.write_nodes(plan, places, check_mode):
        results.append(step("scripts and identities", "", stock.some(due)))
    if gone := [k for k in nodes.stamps(places) if not plan["nodes"].get(k, {}).get("keeps")]:
        results.append(step("kept files", stock.some(gone), ""))
    if not check_mode:
        for key in gone:
            (places.kept / key).unlink()
        if before and places.ram(before) != places.ram(plan):
            _empty_ram(before, places)
        if before != plan:
            places.save("plan", plan)
    return results


def _empty_ram(plan: Data, places: Places) -> None:
    for digest in images.held(places.ram(plan)):
        images.drop(places.ram(plan), digest)
    with suppress(OSError):
        places.ram(plan).rmdir()


def remove(places: Places, check_mode: bool) -> dict[str, Any]:
    """Undo the role, but for the packages, the account, the images on disk and the kept files."""
    results = [daemons.retire(name, places, check_mode) for name in reversed(NAMES)]
    paths = [places.program, *(places.tftp / name for name in listing(places.tftp))]
    entries = [files.Entry(str(path), "absent") for path in paths]
    results.append(files.sync(entries + [e for n in NAMES for e in _absent(n, places)], check_mode))
    if plan := places.load("plan"):
        results.append(step("what is served from RAM", "present", "absent"))
    if plan and not check_mode:
        with places.locked():
            _empty_ram(plan, places)
            for directory in (places.run, places.settings, places.program.parent):
                shutil.rmtree(directory, ignore_errors=True)
            for name in ("assignments", "plan"):
                places.note(name).unlink(missing_ok=True)
    return merged(*results)
