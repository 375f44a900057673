"""Take one step of `recover`, or note what it would need. No key or ledger becomes a variable."""

from __future__ import annotations

import time
import uuid
from typing import Any

from ansible.utils.display import Display

from ..action_utils import remote
from ..action_utils.ledger_search import SearchingAction
from ..action_utils.munge import given_key
from ..module_utils.errors import InputError
from ..module_utils.ledger import is_rotation
from ..module_utils.munge import fingerprint
from ..module_utils.slurm import guard
from ..module_utils.storage_role.settings import within
from ..module_utils.values import parse_mapping
from ..plugin_utils import jwt_plan, recovery, slurm_settings
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.hostlist import abbreviate
from ..plugin_utils.recovery import CONTROLLER, DRAINS, KEEPSAKES, RECOVERY
from ..plugin_utils.rollout import deadline


class ActionModule(SearchingAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        step = args["step"]
        if step == "look":
            return self.call(
                "recovery", step=step, path=self.variable("motley_ledger_path") or None
            )
        if step == "fence":
            plan = self.variable("__motley_recovery")
            facts = {"guard": plan["guards"].get(self.task_vars["inventory_hostname"])}
            return self.call("recovery", step=step, facts=facts, fence=plan["fence"])
        steps = {"keep": self._keep, "open": self._open, "admit": self._admit, "close": self._close}
        return steps[step]()

    def _open(self) -> dict[str, Any]:
        source, cluster = self._find()
        layout, first, looks = self.layout, self._first, self._looks
        note = dict(cluster.notes.get(RECOVERY) or {"fenced": [], "marked": [], "open": None})
        doubt = recovery.doubts(source, looks, self.copied.hosts)
        if doubt and not self.flag(recovery.ACCEPT_STALE):
            raise InputError(
                f"The newest ledger found, on {source.host}, may lack changes: {doubt}. Bring back "
                f"the host with the newer one, or go on with -e {recovery.ACCEPT_STALE}=true."
            )
        in_place = source[:2] == (layout.state_host, "ledger")
        lost = bool(doubt) or not in_place
        begun = note["open"] or {}
        blank, moved = recovery.is_blank(cluster), recovery.has_moved(cluster)
        stopped = bool(layout.controllers) and (
            "slurmctld" not in cluster.surveys[first]["slurm"]["running"]
        )
        stale = (
            stopped and CONTROLLER in cluster.notes and (lost or recovery.is_superseded(cluster))
        )
        old = cluster.notes.get(CONTROLLER, {}).get("host", first)
        former = [h for h, look in looks.items() if look["ledger"] and h != layout.state_host]
        former = [s.host for s in recovery.sources(layout, looks) if s.host in former]
        result: dict[str, Any] = {"rebuild": [], "guards": {}}
        if not (lost or begun or blank or moved or stale or former):
            return {**result, "lines": ["Nothing is lost, so there is nothing to recover."]}

        when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(source.head["time"]))
        lines = [f"The ledger is from the {source.kind} on {source.host}, last changed {when}."]
        if holder := cluster.lock["holder"]:
            again = "rotate_keys" if is_rotation(holder) else "its playbook"
            lines.append(f"The {holder}, is stopped. Run {again} again afterwards, to finish it.")
        work = {
            "controller": blank or moved or stale or begun.get("controller", False),
            "moved": moved or begun.get("moved", False),
            "emptied": begun.get("emptied", False),
        }
        gift: dict[str, Any] = {}
        if work["controller"]:
            gift = self._plan_controller(cluster, note, work, lines)
            result["donor"] = gift["donor"]
        if moved and not begun:
            if not (self.flag("slurm_risk_jobs") or self.flag(recovery.LOSE_JOBS)):
                recovery.check_address(cluster, gift["files"], self._jobs)
            self._check_old_controller(cluster, old, gift["settings"], lines)
        silent = [host for host in layout.hosts if host not in looks]
        if silent:
            lines.append(f"{abbreviate(silent)} did not answer. Run 'site' when they are back.")
        if self.check_mode:
            return {**result, "changed": True, "lines": lines}

        fence = cluster.fence
        if (blank or moved) and not begun:
            note["fenced"] = [*note["fenced"], recovery.term(cluster)]
            note["term"] = uuid.uuid4().hex
        cluster.notes = {**cluster.notes, RECOVERY: note}
        if lost or not begun:
            renewal = recovery.renewal(source, looks)
            fence = {"ledger": renewal["identity"], "generation": renewal["generation"]}
            export = {"operation": "export", "path": self._path(source)}
            image = None if in_place else remote.call(self, source.host, "ledger_copy", **export)
            with remote.unlogged(self):
                self.call(
                    "ledger_copy",
                    operation="restore",
                    path=self.copied.path,
                    image=image and image["image"],
                    args={**renewal, "why": lines[0], "notes": {RECOVERY: {**note, "open": work}}},
                )
        elif work != begun:
            notes = {RECOVERY: {**note, "open": work}}
            self.ledger("write", generation=fence["generation"], notes=notes)
        self._on(first, "fence", fence)  # It may come from another cluster, whose ledger it knows.
        self.copied.read(hosts=[])
        self.copied.copy()
        gone = [old] if old in looks and old not in layout.controllers else []
        for host in dict.fromkeys([*former, *gone]):
            self._on(host, "shut_out", fence, controller=host in gone)
        if blank:
            self._on(first, "prepare", fence, **{k: gift[k] for k in ("files", "user", "kept")})
        if work["controller"]:
            text = guard.text(work["state"], recovery.term(cluster))
            running = [h for h in layout.controllers if h != first or not stopped]
            result["guards"] = dict.fromkeys(running, text)
            result["rebuild"] = self.batch if work["moved"] else [first]
        return {**result, "changed": True, "lines": lines, "fence": fence, "moved": work["moved"]}

    def _plan_controller(
        self, cluster: Cluster, note: dict[str, Any], work: dict[str, Any], lines: list[str]
    ) -> dict[str, Any]:
        """Return what a blank controller is to get, and refuse what would cost jobs or a key."""
        first, key = self._first, given_key(self)
        recovery.check_version(cluster)
        lose = self.flag(recovery.LOSE_JOBS)
        donor = recovery.donor(cluster, self._jobs, fingerprint(key) if key else None, lose)
        gift = {**self._on(donor or first, "donate"), "donor": donor or ""}
        gift["kept"] = self._keepsakes(cluster) if recovery.is_blank(cluster) else {}
        given = parse_mapping(self.setting("slurm_settings"), "slurm_settings")
        usual = slurm_settings.defaults((0, 0))["StateSaveLocation"]
        work["state"] = str(
            {name.lower(): value for name, value in given.items()}.get("statesavelocation")
            or gift["settings"].get("statesavelocation", "/var/spool" if gift["files"] else usual)
        )
        lines.append(f"{first} is rebuilt, with the munge key and slurm.conf of {donor or first}.")
        if work["moved"]:
            lines.append("Its name or address is new, so every host gets a new slurm.conf.")
        if first in self.layout.database and recovery.is_blank(cluster):
            lines.append("If the accounting database was on its disk, it starts empty.")
        storage = cluster.surveys[first].get("storage", {})
        mounts = (storage.get("wanted") or {}).get("mounts") or []
        if storage.get("applies") and any(within(work["state"], each) for each in mounts):
            lines.append(f"Slurm's state in {work['state']} is checked once it is mounted.")
        else:
            loss = self._loss(cluster, note, work)
            lines.append(loss or f"Jobs and drains go on from the state in {work['state']}.")
        return gift

    def _keepsakes(self, cluster: Cluster) -> dict[str, Any]:
        kept = dict(cluster.notes.get(KEEPSAKES) or {})
        others = [host for host in jwt_plan.holders(self.layout) if host != self._first]
        wanted = cluster.notes[CONTROLLER]["jwt"]
        has = {h: cluster.surveys[h]["jwt"] for h in others if h in cluster.surveys}
        if holder := next((h for h, each in has.items() if each["in_use"] or each["key"]), None):
            kept["jwt"] = self._on(holder, "keepsakes")["kept"]["jwt"]
        if wanted and not kept.get("jwt") and not given_key(self, "jwt"):
            raise InputError(
                f"The JWT key was on {abbreviate(others) or 'no other host'}, and cannot be had. "
                "Bring that host back, or supply jwt_key or jwt_key_file; a new one voids every "
                "token."
            )
        return kept

    def _loss(self, cluster: Cluster, note: dict[str, Any], work: dict[str, Any]) -> str | None:
        found = {
            host: cluster.surveys.get(host, {}).get("slurm", {}) for host in self.layout.controllers
        }
        running = [host for host, each in found.items() if each and "slurmctld" in each["running"]]
        if self._first in running:
            return None
        saved = self._on(self._first, "saved", state=work["state"], marked=note["marked"])["saved"]
        return recovery.judge_state(
            self._first,
            work["state"],
            saved,
            self._jobs,
            silent=[host for host in self.layout.compute if host not in self._looks],
            backups=[host for host in running if found[host]["cluster"]["has_state"]],
            lose_jobs=self.flag(recovery.LOSE_JOBS),
        )

    def _check_old_controller(
        self, cluster: Cluster, old: str, settings: dict[str, str], lines: list[str]
    ) -> None:
        if old != self._first and old in self._looks:
            if old not in self.layout.controllers:
                lines.append(f"{old} still answers; its slurmctld is stopped for good.")
            return
        record = cluster.stored(old, "record") or {}
        address = record.get("address") or record.get("hostname") or old
        port = int(settings.get("slurmctldport", "6817").partition("-")[0])
        own = [cluster.surveys[self._first][key] for key in ("address", "hostname")]
        if address not in own:
            if self._on(self._first, "listens", address=address, port=port)["listens"]:
                raise InputError(
                    f"{old}: its slurmctld still answers at {address}, out of Ansible's reach, and "
                    "two would ruin the state. Stop it, or keep the host in the inventory, outside "
                    "Slurm's groups, for Motley to stop."
                )
            lines.append(
                f"The old controller at {address} does not answer. It cannot start again on this "
                "state. If it is only cut off, or has a state of its own, run 'rotate_keys' next."
            )

    def _admit(self) -> dict[str, Any]:
        """Within `site`, once the file systems are mounted and before slurmctld can start."""
        cluster = self.cluster()
        note = cluster.notes[RECOVERY]
        work = note["open"]
        if (loss := self._loss(cluster, note, work)) and not work["emptied"]:
            # Job ids begin again, so those on a deadline's list will be other jobs'.
            notes = {RECOVERY: {**note, "open": {**work, "emptied": True}}, deadline.NOTE: None}
            event = {"kind": "state lost", "detail": f"{loss} Accepted by {self.operator}."}
            self.ledger("write", generation=cluster.lock["generation"], notes=notes, events=[event])
        self._on(self._first, "admit", cluster.fence, state=work["state"], terms=note["fenced"])
        return {"changed": True}

    def _close(self) -> dict[str, Any]:
        found = self.ledger("read")
        surveys = {
            host: result["survey"]
            for host in self._looks
            if "survey" in (result := self.host_variable(host, "__discovery_result") or {})
        }
        cluster = Cluster(self.layout, self.host_variables(), surveys, found)
        note = cluster.notes[RECOVERY]
        work, closed = note["open"], {RECOVERY: {**note, "marked": note["fenced"], "open": None}}
        if work["controller"]:
            drains = recovery.due_drains(cluster, work["emptied"], cluster.notes.get(DRAINS, {}))
            facts = {"state": work["state"], "terms": note["fenced"], "drains": drains}
            for node in self._on(self._first, "finish", cluster.fence, **facts)["drained"]:
                Display().display(f"motley: {node} is drained again: {drains[node]}")
        if CONTROLLER in cluster.notes and self.layout.controllers:
            self._note_controller(found, closed)
        else:
            self.ledger("write", generation=cluster.lock["generation"], notes=closed)
        return {"changed": True}
