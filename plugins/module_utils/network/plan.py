"""Work out the change from what a host has to what an owner wants, and the way back.

An owner is a role that names interfaces. Its note holds those that were last confirmed.
"""

from __future__ import annotations

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import files, services, storage, undo
from ..command import wait_until, which
from ..errors import MotleyError
from . import ifupdown, live
from .backend import Backend, Commands
from .network_manager import NetworkManager
from .networkd import Netplan, Networkd
from .spec import BACKENDS, Interface, order

_BACKENDS: dict[str, Backend] = dict(
    zip(BACKENDS, (Networkd(), Netplan(), NetworkManager(), ifupdown.Ifupdown()))
)
_SETTLE_S = 60


def name_of(owner: str) -> str:
    return f"interfaces-{owner}"


def _managers() -> list[str]:
    found = ["networkmanager"] if services.is_active("NetworkManager") else []
    if services.is_active("systemd-networkd"):
        found.append(
            "netplan" if which("netplan") and glob.glob("/etc/netplan/*.yaml") else "networkd"
        )
    return found or (["ifupdown"] if which("ifup") and ifupdown.MAIN.exists() else [])


def _backend(asked: str | None, note: dict[str, Any]) -> str:
    used: str | None = note.get("backend")
    if used and asked and used != asked:
        raise MotleyError(
            f"network_backend is {asked}, but Motley's interfaces here are in {used}. Remove them "
            "first, with network_interfaces: {}."
        )
    found = [used or asked or ""] if used or asked else _managers()
    if len(found) != 1:
        what = f"both {' and '.join(found)} run" if found else "none of them runs"
        raise MotleyError(
            f"Motley configures interfaces through one of {', '.join(BACKENDS)}, and {what} here. "
            "Set network_backend to the one that manages them."
        )
    return found[0]


def _refuse(owner: str, interfaces: Sequence[Interface], links: live.Links) -> None:
    taken = {
        each["name"]: path.stem.partition("-")[2]
        for path in storage.STATE_DIR.glob(f"{name_of('*')}.json")
        if path.stem != name_of(owner)
        for each in storage.load_state(path.stem).get("interfaces", [])
    }
    for each in interfaces:
        name, link = each["name"], links.get(each["name"])
        if name in taken:
            raise MotleyError(f"The role {taken[name]} configures {name} too. Name it only once.")
        if each["type"] in live.VIRTUAL:
            if link and live.kind(link) != each["type"]:
                raise MotleyError(f"{name} exists, and is no {each['type']}. Choose another name.")
        elif not link:
            raise MotleyError(f"There is no interface {name}. This host has: {', '.join(links)}.")
        elif live.kind(link) in live.VIRTUAL:
            raise MotleyError(f"{name} is a {live.kind(link)}. Describe it as one, in full.")
        elif (link["link_type"] == "infiniband") != (each["type"] == "infiniband"):
            raise MotleyError(
                f"{name} is of type {link['link_type']}, not {each['type']}. Correct that."
            )
        # InfiniBand's limit moves with its mode.
        elif each["type"] == "ethernet" and (each["mtu"] or 0) > (link.get("max_mtu") or 65535):
            raise MotleyError(f"{name} takes an MTU of at most {link['max_mtu']}. Lower its mtu.")


def _with_dependents(names: set[str], interfaces: Sequence[Interface]) -> set[str]:
    """A bond and its ports go together, and a VLAN follows its parent."""
    names = names | {
        each["master"] for each in interfaces if each["name"] in names and each["master"]
    }
    return names | {e["name"] for e in interfaces if {e["master"], e.get("parent")} & names}


def _leaving(each: Interface, after: Interface | None, delete: bool) -> Commands:
    """Take off an interface what it is to lose, which not every manager does."""
    name = each["name"]
    if each["type"] in live.VIRTUAL and (delete or after is None):
        return [["ip", "link", "delete", "dev", name]]
    kept = after or {"master": None, "routes": [], "addresses": []}
    freed = each["master"] not in (None, kept["master"])
    return [
        *([["ip", "link", "set", "dev", name, "nomaster"]] if freed else []),
        *(
            live.route_command("delete", name, **r)
            for r in each["routes"]
            if r not in kept["routes"]
        ),
        *(
            ["ip", "address", "delete", a, "dev", name]
            for a in each["addresses"]
            if a not in kept["addresses"]
        ),
    ]


def _await(interfaces: Sequence[Interface]) -> None:
    def faults() -> list[str]:
        links = live.links()
        return [text for each in interfaces for text in live.faults(each, links)]

    if not wait_until(lambda: not faults(), _SETTLE_S) and (said := faults()):
        raise MotleyError(
            f"{_SETTLE_S} s after it, {'; '.join(said)}. See the log of the program that manages "
            "the network, and whether a file of the site's configures the same interface."
        )


def plan(owner: str, interfaces: Sequence[Interface], asked: str | None) -> undo.Change:
    note = storage.load_state(name_of(owner))
    old = {each["name"]: each for each in note.get("interfaces", [])}
    new = {each["name"]: each for each in interfaces}
    if not old and not new:
        return undo.Change()
    backend, links = _BACKENDS[_backend(asked, note)], live.links()
    _refuse(owner, interfaces, links)
    texts = {name: backend.render(each) for name, each in new.items()}
    wanted = {path: text for own in texts.values() for path, text in own.items()}
    stale = [path for each in old.values() for path in backend.render(each) if path not in wanted]
    entries = [
        *(
            files.Entry(path, content=text.encode(), mode=backend.mode)
            for path, text in wanted.items()
        ),
        *(files.Entry(path, state="absent") for path in stale),
        *backend.prepare(interfaces),
    ]
    faults = {name: live.faults(each, links) for name, each in new.items()}
    dropped = old.keys() - new.keys()
    touched = {
        name
        for name in new
        if faults[name]
        or name not in old
        or any(storage.read(Path(path)) != text for path, text in texts[name].items())
    }
    touched = _with_dependents(touched, interfaces) | dropped
    remade = {n for n in new if n in links and live.built_otherwise(new[n], links[n])}
    before = sorted((old[name] for name in touched & old.keys()), key=order)
    after = sorted((new[name] for name in touched & new.keys()), key=order)
    taken = sorted(name for name in touched - old.keys() if name in links)

    change = undo.Change(files.sync(entries, True)["diff"], entries, verify=lambda: _await(after))
    if touched:
        said = "".join(f"{text}\n" for name in new for text in faults[name])
        done = f"configured: {', '.join(sorted(touched - dropped)) or 'none'}\n"
        done += f"removed: {', '.join(sorted(dropped))}\n" if dropped else ""
        header = {"before_header": "interfaces", "after_header": "interfaces"}
        change.diff.append({**header, "before": said, "after": done})
    change.stop = backend.stop(before)
    change.stop += [
        argv for e in reversed(before) for argv in _leaving(e, new.get(e["name"]), False)
    ]
    change.stop += [["ip", "link", "delete", "dev", name] for name in sorted(remade)]
    change.start = backend.start(after, sorted(dropped))
    change.undo_stop = backend.stop(after)
    for each in reversed(after):
        name = each["name"]
        change.undo_stop += _leaving(each, old.get(name), name in remade or name not in links)
    change.undo_start = [
        *backend.start(before, taken),
        *backend.resume(taken),
        ["sleep", "3"],  # The managers answer before they act.
        *(
            a
            for e in sorted([*before, *(new[n] for n in taken)], key=order)
            if e["name"] in links
            for a in live.as_it_is(links[e["name"]])
        ),
    ]
    change.undo_at_boot = list(backend.at_boot)
    return change


def keep(owner: str, interfaces: Sequence[Interface], asked: str | None) -> None:
    name = name_of(owner)
    backend = _backend(asked, storage.load_state(name))
    storage.save_state(name, {"backend": backend, "interfaces": interfaces} if interfaces else {})


def look(owner: str, interfaces: Sequence[Interface], asked: str | None = None) -> dict[str, Any]:
    """Say whether there is work, and in `refusal` why it cannot be done."""
    try:
        return {
            "applies": undo.is_pending(name_of(owner)) or bool(plan(owner, interfaces, asked).diff)
        }
    except (MotleyError, OSError, ValueError) as error:
        return {"applies": bool(interfaces), "refusal": str(error)}
