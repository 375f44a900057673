"""Have the first boot server build the images that are due, record them, and prune old ones."""

from __future__ import annotations

import base64
import time
from functools import cached_property, partial
from typing import Any

from ansible.utils.display import Display

from ..action_utils import remote
from ..action_utils.cluster import ClusterAction
from ..module_utils import resident
from ..module_utils.distribution import Distribution
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.initramfs import build as initramfs
from ..module_utils.ledger import refuse_if_locked
from ..module_utils.netboot import protocol
from ..module_utils.node_agent import install as agent
from ..module_utils.packages import site as sites
from ..module_utils.values import parse_count, parse_mapping
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.diskless import catalog, orders, pruning, recipes
from ..plugin_utils.diskless.orders import Order, Orders
from ..plugin_utils.qualification import node_program

_KEEP = 2
_FILLER = "node_image/inside/main.py"


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        for group in ("boot_server", "diskless"):
            if not self.group(group):
                raise InputError(
                    f"The inventory has no host in the group {group}, so there is no image to "
                    "build. See docs/diskless.md for an inventory that has one."
                )
        self.builder = self.group("boot_server")[0]
        refresh, given = self.flag("node_image_refresh"), self.setting("node_image_keep")
        keep = _KEEP if given is None else parse_count(given, "node_image_keep")
        site = self._site()
        cluster = self._unlocked()
        recorded = catalog.manifests(cluster.notes)
        pinned = pruning.pinned(self._definitions())
        found = self._builder("look", digests=sorted(pinned - set(recorded)))
        system, self.stored = Distribution(**found["system"]), found["images"]
        if not system.is_supported:
            raise InputError(
                f"{self.builder}: Motley builds no images on {system}. Put a host with Debian, "
                "Ubuntu or RHEL first in the group boot_server."
            )
        tools = {
            "agent": resident.digest(node_program.build("node_agent/main.py")),
            "units": agent.inputs(),
            "initramfs": initramfs.inputs(),
        }
        due = orders.take(cluster, self._variables, self.task_vars["groups"], system, tools)
        for order in due.images:
            if order.recipe and not refresh:
                order.digest = orders.built(order, cluster.notes, self.stored)
            elif order.digest:
                self._check_pin(order)
        new = [order for order in due.images if not order.digest]
        lines = [f"Would build an image for {order}." for order in new if self.check_mode]
        seconds = {} if self.check_mode else dict(self._build(o, site, refresh) for o in new)
        if seconds:  # That took minutes, and took no lock.
            cluster = self._unlocked()
        built = Orders([order for order in due.images if order.digest], due.definitions)
        lines += [self._line(order, seconds) for order in built.images]
        self.warn(orders.slurm_warnings(cluster, built, self.stored))
        changed, gone = self._record(cluster, built, pinned, keep, complete=built == due)
        verb = "Would prune" if self.check_mode else "Pruned"
        lines += [f"{verb} image {protocol.short(digest)}." for digest in gone]
        images = [self._summary(order, seconds) for order in built.images]
        text = {"before": "", "after": "".join(f"{line}\n" for line in lines)}
        changed = changed or bool(new or gone)
        diff = {"diff": [{"after_header": "images", **text}]} if changed and self._task.diff else {}
        return {"changed": changed, "lines": lines, "images": images, "pruned": gone, **diff}

    def _check_pin(self, order: Order) -> None:
        said = f"The image for {order} is pinned to {order.digest}"
        if order.digest not in self.stored:
            raise InputError(
                f"{said}, and {self.builder} has no whole copy of that. Put one in "
                f"{protocol.STORE}, or remove image.digest."
            )
        if self.stored[order.digest]["manifest"]["kind"] != protocol.COMPUTE:
            raise InputError(f"{said}, a technician's, which runs no job. Name another.")

    def _unlocked(self) -> Cluster:
        cluster = self.cluster()
        refuse_if_locked(cluster.lock)
        return cluster

    def _builder(self, step: str, **args: Any) -> dict[str, Any]:
        return remote.call(self, self.builder, "node_image", step=step, **args)

    def _variables(self, host: str) -> recipes.Variables:
        return partial(self._variable, host)

    def _variable(self, host: str, name: str) -> Any:
        """A play's value outranks the inventory's. Other roles' defaults would look like one."""
        if name in self._of_play:
            return self._of_play[name]
        return self.host_variable(host, name)

    @cached_property
    def _of_play(self) -> dict[str, Any]:
        own = self.task_vars["hostvars"].raw_get(self.task_vars["inventory_hostname"])
        names = [name for name in self.task_vars if name.startswith(("node_image_", "motley_"))]
        given = [name for name in names if self.task_vars[name] not in (None, own.get(name))]
        return {name: self.variable(name) for name in given}

    def _definitions(self) -> list[Any]:
        found = (self._variable(host, "motley_releases") for host in self.group("diskless"))
        return list({id(each): each for each in found}.values())

    def _site(self) -> dict[str, Any]:
        site = {
            name: self._variable(self.builder, f"motley_{name}") for name in ("mirrors", "proxy")
        }
        sites.check(site)
        given = self._variable(self.builder, "node_image_sources")
        lines = [given] if isinstance(given, str) else given or []
        if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
            raise InputError("node_image_sources is no text. Write the lines of a source file.")
        text = "\n".join(lines).replace("\r\n", "\n").strip()
        return {**site, "sources": f"{text}\n" if text else None}

    def _build(self, order: Order, site: dict[str, Any], anew: bool) -> tuple[str, int]:
        Display().display(f"motley: {self.builder} builds the image for {order}.")
        programs = {"node": node_program.build(), "filler": node_program.build(_FILLER)}
        began = time.monotonic()
        try:
            made = self._builder(
                "build",
                recipe=order.recipe,
                inputs=order.inputs,
                anew=anew,
                programs={name: base64.b64encode(each).decode() for name, each in programs.items()},
                **site,
            )
        except MotleyError as error:
            raise MotleyError(f"The image for {order} was not built. {error}") from None
        order.digest = digest = str(made["digest"])
        self.stored[digest] = {"manifest": made["manifest"], "age": 0}
        self.warn([f"Image {protocol.short(digest)}: {text}" for text in made["notices"]])
        return digest, round(time.monotonic() - began)

    def _record(
        self, cluster: Cluster, built: Orders, pinned: set[str], keep: int, complete: bool
    ) -> tuple[bool, list[str]]:
        """The ledger lets go of an image before the store does, so it never names a pruned one."""
        changes = orders.notes_for(cluster, built, self.stored) if complete else {}
        notes = {k: v for k, v in {**cluster.notes, **changes}.items() if v is not None}
        cluster.notes = notes
        targets = {host: self._variable(host, "motley_release") for host in cluster.diskless}
        assigned = [*catalog.assignments(cluster, targets).values()]
        assigned += [order.digest for order in built.images]
        used = {*catalog.needed(cluster), *filter(None, assigned), *pinned}
        defined = {str(k) for each in self._definitions() for k in parse_mapping(each, "")}
        safe = pruning.protected(notes, defined, used)
        gone = pruning.doomed(notes, self.stored, safe, keep)
        changes.update(pruning.forgotten(notes, gone))
        self.warn([f"{self.builder} {text}" for text in pruning.losses(notes, self.stored, safe)])
        if not self.check_mode:
            if changes:
                events = [
                    {"kind": "image built", "detail": f"{order.digest} for {order}"}
                    for order in built.images
                    if catalog.manifest_note(order.digest or "") in changes
                ]
                generation = cluster.lock["generation"]
                self.ledger("write", generation=generation, notes=changes, events=events)
            if gone:
                self._builder("remove", digests=gone)
        return bool(changes), gone

    def _summary(self, order: Order, seconds: dict[str, int]) -> dict[str, Any]:
        manifest = self.stored[order.digest]["manifest"]
        return {
            "digest": order.digest,
            "kind": manifest["kind"],
            "releases": sorted(filter(None, order.hosts)),
            "hosts": sum(map(len, order.hosts.values())),
            "kernel": manifest["kernel"],
            "bytes": sum(manifest["sizes"].values()),
            "built": order.digest in seconds,
        }

    def _line(self, order: Order, seconds: dict[str, int]) -> str:
        said = self._summary(order, seconds)
        state = f"built in {seconds[said['digest']]} s" if said["built"] else "up to date"
        size = f"{said['bytes'] / 1e6:.0f} MB"
        return f"{order.digest} for {order}: {size}, kernel {said['kernel']}, {state}."
