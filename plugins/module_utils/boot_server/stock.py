"""Keep what nginx serves from RAM in step with the plan and the assignments.

A node's assignment is one symbolic link, to the directory that holds its image's script.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import MotleyError
from ..netboot import protocol
from ..netboot.protocol import hex_of, short
from ..part import Data
from ..rehearsal import step
from . import images, ipxe
from .places import Places, listing, make_directory

Result = dict[str, Any]


def _put(path: Path, text: str) -> None:
    """Without storage.write's two syncs, which RAM does not need."""
    staged = path.with_name(".new")
    staged.write_text(text)
    staged.chmod(0o644)
    staged.replace(path)


def _node_files(plan: Data) -> dict[str, str]:
    found = {}
    for key, node in plan["nodes"].items():
        identity = {
            "name": node["name"],
            "mac": node["macs"][0],
            **plan["profiles"][node["profile"]],
        }
        found[f"{key}.json"] = json.dumps(identity, sort_keys=True)
        found[f"{key}.ipxe"] = ipxe.for_node(node)
    return found


def write_nodes(plan: Data, places: Places, check_mode: bool) -> list[str]:
    """Write each node's script and identity, and return the nodes for which that is a change."""
    wanted = _node_files(plan)
    due = [name for name, text in wanted.items() if storage.read(places.nodes / name) != text]
    if not check_mode:
        make_directory(places.nodes)
        for name in due:
            _put(places.nodes / name, wanted[name])
        for name in set(listing(places.nodes)) - set(wanted):
            (places.nodes / name).unlink()
        for directory in (places.check_ins, places.assigned):
            for name in set(listing(directory)) - set(plan["nodes"]):
                (directory / name).unlink()
    return sorted({name.rpartition(".")[0] for name in due})


def _load(digest: str, plan: Data, places: Places) -> None:
    """Have an image in RAM, with its script."""
    ram, offer = places.ram(plan), places.offers / hex_of(digest)
    if digest not in images.held(ram):
        if digest not in images.held(places.store):
            images.fetch(digest, plan["peers"], places.store)
        images.require_room(ram, images.size(places.store, digest))
        try:
            images.copy(digest, images.on_disk(places.store, digest), ram)
        except images.DamagedError as error:
            images.fetch(digest, plan["peers"], places.store, f"is damaged ({error})")
            images.copy(digest, images.on_disk(places.store, digest), ram)
    manifest = json.loads((ram / hex_of(digest) / protocol.MANIFEST).read_text())
    make_directory(offer)
    _put(offer / "image.ipxe", ipxe.for_image(digest, manifest["args"]))
    _put(offer / "assignment.json", json.dumps({"image": digest}))


def _unload(digests: Iterable[str], plan: Data, places: Places) -> None:
    for digest in digests:
        shutil.rmtree(places.offers / hex_of(digest), ignore_errors=True)
        images.drop(places.ram(plan), digest)


def _linked(key: str, places: Places) -> str | None:
    try:
        return f"sha256:{os.readlink(f'{places.assigned}/{key}').rpartition('/')[2]}"
    except FileNotFoundError:
        return None


def _link(assignments: Mapping[str, str | None], places: Places) -> None:
    make_directory(places.assigned)
    staged = places.assigned / ".new"
    staged.unlink(missing_ok=True)
    for key, digest in assignments.items():
        if digest is None:
            (places.assigned / key).unlink(missing_ok=True)
        elif _linked(key, places) != digest:
            os.symlink(f"../{places.offers.name}/{hex_of(digest)}", staged)
            os.replace(staged, f"{places.assigned}/{key}")


def require_known(keys: Iterable[str], plan: Data) -> None:
    if unknown := sorted(set(keys) - set(plan["nodes"])):
        raise MotleyError(
            f"This boot server does not know {some(unknown)}. Run the playbook 'image' first."
        )


def assign(given: Mapping[str, str], places: Places, check_mode: bool) -> Result:
    """Change some nodes' images. What they had stays in RAM, for a fall-back."""
    with places.locked(check_mode):
        plan, before = places.plan(), places.load("assignments")
        require_known(given, plan)
        nodes = before.get("nodes", {})
        changed = any(d != nodes.get(k) or d != _linked(k, places) for k, d in given.items())
        if not check_mode:
            for digest in sorted(set(given.values())):
                _load(digest, plan, places)
            if changed:
                spare = {*before.get("spare", []), *(nodes[k] for k in given if k in nodes)}
                places.save("assignments", {"nodes": {**nodes, **given}, "spare": sorted(spare)})
                _link(given, places)
    return {"changed": changed}


def align(wanted: Data, places: Places, check_mode: bool) -> list[Result]:
    """Follow the ledger: `nodes` has the assignments, `spare` the images to fall back to, and
    `known` all that there are. `builder` says that the store is the playbook `image`'s to prune.
    """
    with places.locked(check_mode):
        plan, before = places.load("plan"), places.load("assignments")
        nodes, results = wanted["nodes"], []
        serving = {*nodes.values(), *wanted["spare"]}
        in_ram = images.held(places.ram(plan)) if plan else set()
        stored = images.held(places.store)
        damaged = {d for d in in_ram & serving if not images.is_sound(places.ram(plan), d)}
        moved = [k for k, d in nodes.items() if _linked(k, places) != d]
        gone = {*before.get("nodes", {}), *listing(places.assigned)} - set(nodes)
        pruned = set() if wanted["builder"] else stored - {*wanted["known"], *serving}
        problems: dict[str, str] = {}
        if check_mode:
            now_stored, now_in_ram = {*stored, *wanted["known"]} - pruned, serving
        else:
            _link(dict.fromkeys(gone), places)
            _unload(damaged | (in_ram - serving), plan, places)
            for digest in pruned:
                images.drop(places.store, digest)
            problems = _gather(wanted, serving, plan, places)
            # A node whose image is lacking finds a dead link, and tries the next server.
            note = {"nodes": nodes, "spare": sorted(wanted["spare"])}
            if note != before:
                places.save("assignments", note)
            _link(nodes, places)
            now_stored, now_in_ram = images.held(places.store), images.held(places.ram(plan))
        if lacking := [text for d, text in problems.items() if d in set(nodes.values())]:
            raise MotleyError(" ".join(lacking))
        for what, old, new in (
            ("images on disk", stored, now_stored),
            ("images in RAM", in_ram - damaged, now_in_ram),
        ):
            if old != new:
                results.append(step(what, _lines(old), _lines(new)))
        if moved or gone:
            had = {k: d for k in (*moved, *gone) if (d := before.get("nodes", {}).get(k))}
            results.append(step("assignments", _told(had), _told({k: nodes[k] for k in moved})))
        return [*results, {"warnings": list(problems.values())}]


def _gather(wanted: Data, serving: Collection[str], plan: Data, places: Places) -> dict[str, str]:
    """Return what is wrong with each image that could not be had."""
    problems, assigned = {}, set(wanted["nodes"].values())
    # Those that nodes boot come first, in case RAM is short.
    for digest in sorted({*serving, *wanted["known"]}, key=lambda d: (d not in assigned, d)):
        try:
            if digest not in images.held(places.store):
                images.fetch(digest, plan["peers"], places.store)
            if digest in serving:
                _load(digest, plan, places)
        except MotleyError as error:
            problems[digest] = str(error)
    return problems


def refill(places: Places) -> list[str]:
    """After the server's own boot. Return what is wrong with the images that it cannot serve."""
    with places.locked():
        plan, noted = places.plan(), places.load("assignments")
        nodes = {k: d for k, d in noted.get("nodes", {}).items() if k in plan["nodes"]}
        write_nodes(plan, places, False)
        _link(nodes, places)
        serving = {*nodes.values(), *noted.get("spare", [])}
        if serving:
            images.require_ram(places.ram(plan))
        return list(_gather({"nodes": nodes, "known": []}, serving, plan, places).values())


def _lines(digests: Iterable[str]) -> str:
    return "\n".join(sorted(map(short, digests)))


def some(keys: list[str]) -> str:
    return ", ".join(keys[:5]) + f" and {len(keys) - 5} more" * (len(keys) > 5)


def _told(assignments: Mapping[str, str]) -> str:
    by_image: dict[str, list[str]] = {}
    for key, digest in sorted(assignments.items()):
        by_image.setdefault(digest, []).append(key)
    return "\n".join(f"{short(digest)}: {some(keys)}" for digest, keys in by_image.items())
