"""Take one step of a rollout: read the ledger, decide, and write the decision before it acts.

The results of the tasks before it are read here, by their registered names, so that none is
templated or logged as an argument.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ansible.utils.display import Display

from ..action_utils import switching, telemetry
from ..action_utils.base import whoami
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import MotleyError
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import revocation
from ..plugin_utils.cluster import Cluster
from ..plugin_utils.kubernetes.workloads import unread
from ..plugin_utils.rollout import deadline, gating, live, observation
from ..plugin_utils.rollout import images as rollout_images
from ..plugin_utils.rollout import slurm as rollout_slurm
from ..plugin_utils.rollout import steps as rollout_steps
from ..plugin_utils.rollout import summary as rollout_summary
from ..plugin_utils.rollout.admission import admit
from ..plugin_utils.rollout.ledger import LEASE, Outcome
from ..plugin_utils.rollout.options import SETTINGS, parse_options
from ..plugin_utils.rollout.plan import make_plan
from ..plugin_utils.rollout.trial import Failure
from ..plugin_utils.rollout.view import View
from ..plugin_utils.telemetry import expectations, targets


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        step = args["step"]
        if step == "open":
            return self._open(self._view(args["mode"], events=False))
        plan = self.variable("__motley_rollout")
        if step == "close":
            return self._close(plan)
        view = self._view(plan["mode"])
        if step == "replan":
            return self._replan(view, plan)
        if step == "logins":
            return rollout_slurm.beginning(rollout_slurm.login_steps(view, plan["slurm"]))
        admitting = gating.admit if view.mode == gating.MODE else admit
        outcome = admitting(view, plan) if step == "admit" else self._decide(step, view)
        lease = LEASE + outcome.seconds
        if self.layout.state_host != self.layout.head:
            lease += outcome.result.get("wait", 0)  # That runs on the controller, and cannot renew.
        self.ledger(
            "write",
            generation=plan["fence"]["generation"],
            nodes=outcome.nodes,
            events=outcome.events,
            evidence=outcome.evidence,
            lease=lease,
        )
        for event in outcome.events:
            Display().display(f"motley: {event['host']} {event['kind']}: {event['detail']}")
        if step == "settle":
            outcome.result.update((self._view(plan["mode"]) if view.has_labels else view).labels())
        if outcome.events:
            moved = any("release" in parts or "record" in parts for parts in outcome.nodes.values())
            self._publish(view.cluster.notes, plan["hosts"], relabel=moved)
        if "work" in outcome.result:
            moving = [host for host, each in outcome.result["work"].items() if each["apply"]]
            for host, each in outcome.result["work"].items():
                watched = view.cluster.surveys.get(host, {}).get("resident", {}).get("expected")
                each["expected"] = expectations.of(view.cluster, host) if watched else None
            outcome.result["workers"] = bool(view.cluster.workers.intersection(moving))
            outcome.result.update(rollout_images.orders(view, outcome))
        return {"changed": bool(outcome.events), **outcome.result}

    def _view(self, mode: str, events: bool = True) -> View:
        options = parse_options(self.settings(SETTINGS))
        # Slurm is not asked while its own move is unfinished.
        answer = self.variable("__motley_scheduler")
        kind = gating.GateView if mode == gating.MODE else View
        found = answer.get("kubernetes") if "states" in answer else unread(options.workloads)
        view = kind(self.cluster(events=events), answer.get("states", {}), options, mode, found)
        view.prometheus = partial(telemetry.ask, self)
        return view

    def _publish(self, notes: Mapping[str, Any], pending: Sequence[str], *, relabel: bool) -> None:
        """Whatever is wrong with the telemetry, the nodes in hand must be seen through."""
        if serving := targets.served(notes):
            try:
                ledger = self.ledger("read", history=True)
                cluster = Cluster(self.layout, self.host_variables(), {}, ledger)
                telemetry.publish(self, cluster, serving, pending=set(pending), relabel=relabel)
            except MotleyError as error:
                self.warn([f"Prometheus was not told of this step: {error}"])

    def _open(self, view: View) -> dict[str, Any]:
        cluster = view.cluster
        asked = "states" in self.variable("__motley_scheduler")
        # Not while Slurm itself is being moved, which nothing should interrupt.
        overtakes = (
            asked and view.options.urgent and rollout_summary.is_rollout(cluster.lock["holder"])
        )
        takeover = view.options.takeover or overtakes
        if not takeover:
            refuse_if_locked(cluster.lock)
        slurm = self._slurm(view) if view.mode == "upgrade" and self.layout.controllers else {}
        given, known = self.setting(revocation.VARIABLE), self.variable("motley_releases")
        revoked = revocation.new_notes(cluster, given, known, whoami()) if given else {}
        cluster.notes = {**cluster.notes, **revoked}
        plan = self._plan(view, self._selected if asked else [], slurm)
        if view.mode == "upgrade":
            canaries = [h for wave in plan["waves"] if wave["canary"] for h in wave["hosts"]]
            plan["warnings"] += observation.check(view, [*canaries, *plan["observe"]])
            plan["warnings"] += switching.check(self, view, plan["hosts"])
        jobs = self.variable("__motley_scheduler").get("jobs")
        plan["deadline"] = deadline.make(view, plan, jobs)
        plan["overtakes"] = overtakes and cluster.lock["seconds_left"] > 0
        others = rollout_summary.slurm_hosts(plan)
        due = bool(plan["hosts"] or plan["observe"] or others)
        result = {**plan, "changed": due, "lines": rollout_summary.plan_lines(plan)}
        result["changed"] |= bool(revoked)
        result["lines"] += [f"Revokes release {note['name']}." for note in revoked.values()]
        if plan["overtakes"]:
            result["lines"].append(f"Overtakes the {cluster.lock['holder']}.")
        if revoked and not self.check_mode:
            events, generation = revocation.events(revoked), cluster.lock["generation"]
            self.ledger("write", generation=generation, notes=revoked, events=events)
        # A dead run's lock is taken even with nothing left to do, so that it is given back.
        if self.check_mode or not (due or cluster.lock["holder"]):
            if not revoked:
                self.copied.catch_up()
            due = due or self.variable("__motley_sleep").get("planned")
            status = "planned" if due else "partial" if plan["left_out"] else "done"
            remaining = list(dict.fromkeys([*plan["hosts"], *plan["left_out"], *others]))
            return {**result, "outcome": {"status": status, "done": [], "remaining": remaining}}
        fence = self.acquire(cluster, rollout_summary.title(plan), takeover=takeover)
        noted = cluster.notes.get(deadline.NOTE)
        if view.mode in ("upgrade", "cancel") and plan["deadline"] != noted:
            notes = {deadline.NOTE: plan["deadline"]}
            self.ledger("write", generation=fence["generation"], notes=notes)
        self._publish(cluster.notes, plan["hosts"], relabel=True)
        return {**result, "fence": fence, "began": cluster.now}

    @property
    def _selected(self) -> list[str]:
        return [str(host) for host in self.task_vars["ansible_play_hosts_all"]]

    def _slurm(self, view: View) -> dict[str, Any]:
        looks = {each["item"]: each for each in self.variable("__motley_looks").get("results", [])}
        # The inventory's check ran on every host that --limit leaves in.
        selected = [host for host in looks if self.host_variable(host, "__discovery_layout")]
        return rollout_slurm.make_plan(view, looks, selected, self.check_mode)

    def _plan(self, view: View, selected: list[str], slurm: dict[str, Any]) -> dict[str, Any]:
        sleep = self.variable("__motley_sleep")
        selected = [
            h for h in selected if h not in view.cluster.retired and h not in sleep["asleep"]
        ]
        if view.mode == gating.MODE:
            named = self.variable("__motley_gated")
            plan = gating.make_plan(view, [host for host in selected if host in named])
            plan["left_out"].update(sleep["left_out"])
        else:
            plan = make_plan(view, selected, sleep["left_out"])
        plan["left_out"].update(slurm.get("left_out", {}))
        return {**plan, "slurm": slurm, "release": plan["release"] or slurm.get("release", "")}

    def _replan(self, view: View, old: dict[str, Any]) -> dict[str, Any]:
        """The nodes are planned for once more, since the controllers' move may take hours."""
        try:
            plan = self._plan(view, self._selected, old["slurm"])
        except MotleyError:
            self.ledger("write", generation=old["fence"]["generation"], lease=0)
            raise
        return {**plan, **{key: old[key] for key in ("fence", "began", "deadline")}}

    def _close(self, plan: dict[str, Any]) -> dict[str, Any]:
        found = self.ledger("read", hosts=[], history=True)
        events = found["events"]
        stop = (self.variable("__motley_pass") or {"stop": "failure"})["stop"]
        summary = rollout_summary.summarise(plan, events, stop)
        closed = {"kind": "closed", "detail": summary["verdict"][0]}
        if revocation.any_in(found["notes"]):
            summary["verdict"] += revocation.exposure(self.cluster())
        # Only a rollout that is to go on keeps its deadline for the next run.
        over = plan["deadline"] and summary["status"] not in ("waiting", "approval")
        notes = {deadline.NOTE: None} if over else None
        generation = plan["fence"]["generation"]
        self.ledger("write", generation=generation, events=[closed], notes=notes, lease=0)
        self._publish(found["notes"], (), relabel=True)
        return {
            **summary,
            "outcome": {key: summary[key] for key in ("status", "done", "remaining")},
        }

    def _decide(self, step: str, view: View) -> Outcome:
        if step == "slurm":
            slurm = self.variable("__motley_rollout")["slurm"]
            state = self.variable("__motley_slurm")
            state = state or rollout_slurm.beginning(slurm["steps"], slurm["touched"])
            result = self.variable("__motley_slurm_result")
            return rollout_slurm.advance(view.cluster, state, result, view.options.slurm_timeout)
        admitted = self.variable("__motley_pass")
        if step == "warmed":
            return rollout_steps.warmed(self._warm_ups(admitted["warm"]))
        gate = view.mode == gating.MODE
        if gate and step == "begin":
            return gating.begin(view, admitted["hosts"])
        if gate and step == "finish":
            return gating.finish(view, self.variable("__motley_step")["passed"])
        if step == "begin":
            begun = rollout_steps.begin(view, admitted["hosts"])
            begun.events[:0] = deadline.events(view, self.variable("__motley_scheduler")["ended"])
            return begun
        if step == "live":
            return self._settle_live(view, admitted["live"])
        if step == "finish":
            return rollout_steps.finish(view, admitted["hosts"])
        if step == "judge":
            hosts = self.variable("__motley_step")["work"]
            return rollout_steps.judge(
                view, {h: self.host_variable(h, "__motley_error") for h in hosts}
            )
        judged = self.variable("__motley_gate")
        failures = {host: Failure(*parts) for host, parts in judged["failures"].items()}
        for host in judged["hosts"]:
            slurmd = self.host_variable(host, "__motley_slurmd")
            if slurmd.get("unreachable"):
                failures[host] = rollout_steps.LOST
            elif slurmd.get("failed"):
                failures[host] = Failure("job", slurmd.get("msg", "slurmd did not start"))
        outputs = self.variable("__motley_scheduler")["outputs"]
        settle = gating.settle if gate else rollout_steps.settle
        return settle(view, judged["gates"], failures, outputs)

    def _settle_live(self, view: View, work: dict[str, dict[str, Any]]) -> Outcome:
        errors, checks = {}, {}
        for host, each in work.items():
            changed = self.host_variable(host, "__motley_live_change")
            if changed.get("failed") or changed.get("unreachable"):
                errors[host] = changed.get("msg") or "no reason was given"
            checked = self.host_variable(host, "__motley_live_check")
            if each["checks"]:
                silence = {"live": checked.get("msg") or "the node gave no answer"}
                checks[host] = checked.get("failures", silence)["live"]
        return live.settle(view, {host: errors.get(host) for host in work}, checks)

    def _warm_ups(self, due: dict[str, dict[str, Any]]) -> dict[str, dict[str, str | None]]:
        others = self.variable("__motley_warm_others").get("results", [])
        results = {result["item"]: result for result in others}
        found = {}
        for host, jobs in due.items():
            result = results.get(host) or self.host_variable(host, "__motley_warm") or {}
            cause = result.get("msg") or "the node gave no answer"
            found[host] = result.get("failures") or dict.fromkeys(jobs, cause)
        return found
