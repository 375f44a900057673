"""Build one image on the builder. plugin_utils/diskless/recipes.py says what a recipe is."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

from .. import distribution, resident, storage
from ..command import attempt, run, which
from ..errors import MotleyError
from ..initramfs import build as initramfs
from ..netboot import protocol
from ..node_agent import install as agent
from ..packages.converge import Wanted, converge
from ..packages.site import Site, proxy_environment, reaching, redacted
from ..part import Data
from . import bootstrap, contents, scrub
from .store import Store
from .tree import Tree, remove

_FILLER = "/run/motley-build/filler.pyz"


def ensure(
    store: Store, recipe: Data, inputs: str, programs: Data, site: Site, anew: bool
) -> dict[str, Any]:
    """Return the digest, the manifest and notices. `programs` has the zipapps `node` and `filler`.

    `site` also holds node_image_sources, as `sources`.
    """
    with store.workshop() as work, reaching(site):
        # Another run may have built it while this one waited.
        for digest, each in {} if anew else store.images().items():
            if each["manifest"]["inputs"] == inputs:
                return {"digest": digest, "manifest": each["manifest"], "notices": []}
        _provide_tools()
        tree, out = Tree(work / "root"), work / "image"
        storage.make_parents(tree.root / "any")
        out.mkdir()
        found = _fill(tree, recipe, programs["filler"], site)
        storage.install(
            storage.stage(tree.at(resident.PROGRAM), programs["node"], 0o755),
            tree.at(resident.PROGRAM),
        )
        agent.install(tree.root)
        written = [path for path in recipe["files"] if not path.startswith(("/tmp/", "/run/"))]
        _pack(tree, found, out, site)
        if dropped := [path for path in written if not os.path.lexists(tree.at(path))]:
            found["notices"].append(
                f"{', '.join(dropped)} of the release's image.files did not stay in it. An image "
                "keeps no package source, and nothing that names one host."
            )
        system = distribution.current()
        manifest = {
            "format": 1,
            "kind": recipe["kind"],
            "inputs": inputs,
            "built": int(time.time()),
            "arch": system.arch,
            "distribution": str(system),
            "kernel": found["kernel"],
            "slurm": found["slurm"],
            "args": [*contents.arguments(system), *found["stack"]["kernel"].get("args", [])],
            "stack": found["stack"],
            "sizes": {path.name: path.stat().st_size for path in sorted(out.iterdir())},
        }
        (out / protocol.MANIFEST).write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")
        return {"digest": store.publish(out), "manifest": manifest, "notices": found["notices"]}


def _provide_tools() -> None:
    tools = {"mksquashfs": "squashfs-tools", "zstd": "zstd"}
    if distribution.current().name != "rhel":
        tools["mmdebstrap"] = "mmdebstrap"
    if missing := [package for program, package in tools.items() if not which(program)]:
        converge(Wanted(missing), False)


def _fill(tree: Tree, recipe: Data, filler: bytes, site: Site) -> dict[str, Any]:
    system = distribution.current()
    environment = bootstrap.make(tree, system, site.get("sources"), site)
    storage.install(storage.stage(tree.at(_FILLER), filler, 0o600), tree.at(_FILLER))
    python = contents.python(system)[1]
    command = ["chroot", str(tree.root), python, "-I", _FILLER, "node_image.inside"]
    output = tree.run(command, environment, json.dumps({"recipe": recipe, "site": site}))
    if output.code:
        hint = " (The builder may not mount, so /proc and /dev are missing while it builds.)"
        suspect = not tree.can_mount and "Nothing was installed" not in output.complaint
        raise MotleyError(redacted(output.complaint) + hint * suspect)
    tree.take_back()
    found: dict[str, Any] = json.loads(output.out.splitlines()[-1])
    return found


def _pack(tree: Tree, found: Data, out: Path, site: Site) -> None:
    kernel = found["kernel"]
    initramfs.build(tree.root, kernel, out / protocol.INITRD)
    copies = tree.find(f"boot/vmlinuz-{kernel}") + tree.find(f"lib/modules/{kernel}/vmlinuz")
    if not copies:
        raise MotleyError(f"Kernel {kernel} has gone from /boot. Correct image.commands.")
    (out / protocol.KERNEL).write_bytes(copies[-1].read_bytes())
    for path in copies:
        remove(path)
    scrub.scrub(tree)
    said = json.dumps([site, proxy_environment(site, {})])
    scrub.refuse_secrets(tree, scrub.logins_in(said))
    # zstd unpacks several times as fast as xz. RHEL 8 can neither write nor read it.
    usage = attempt(["mksquashfs", "-help"])
    zstd = found["zstd"] and "zstd" in usage.out + usage.err
    packing = ["zstd", "-Xcompression-level", "9"] if zstd else ["gzip"]
    command = ["mksquashfs", str(tree.root), str(out / protocol.ROOT), "-noappend", "-no-progress"]
    run([*command, "-no-recovery", "-b", "256K", "-comp", *packing], timeout=None)
