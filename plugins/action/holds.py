"""Hold nodes for a technician, and let held nodes in through the gates. None of it takes the lock.

A rollout leaves held nodes alone, and one that begins meanwhile fences this run off.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ansible.utils.display import Display

from ..action_utils import adopted, boot, schedulers, switching
from ..action_utils.cluster import ClusterAction
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.values import parse_flag
from ..plugin_utils import holds, repair
from ..plugin_utils.diskless import standing
from ..plugin_utils.fleet import parse_hosts
from ..plugin_utils.reports import by_message
from ..plugin_utils.rollout import gating
from ..plugin_utils.rollout import steps as rollout_steps
from ..plugin_utils.rollout.ledger import Outcome
from ..plugin_utils.rollout.options import SETTINGS, parse_options
from ..plugin_utils.rollout.trial import Failure
from ..plugin_utils.rollout.view import View

_SLICE = 60


class ActionModule(ClusterAction):
    whole = True

    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        if args["step"] == "name":
            return {"hosts": self._named()}
        if args["step"] == "wait":
            return self._wait(self.variable("__motley_repair"))
        steps: dict[str, Callable[[View], Outcome]] = {
            "take": self._take,
            "accept": self._accept,
            "confirm": self._confirm,
            "judge": self._judge,
            "settle": self._settle,
            "finish": lambda view: gating.finish(view, self.variable("__motley_step")["passed"]),
        }
        options = parse_options(self.settings(SETTINGS))
        answer = self.variable("__motley_scheduler")
        kind = View if args["step"] == "take" else gating.GateView
        view = kind(
            self.cluster(), answer["states"], options, gating.MODE, answer.get("kubernetes")
        )
        outcome = steps[args["step"]](view)
        fence = args.get("fence") or view.cluster.fence
        if outcome.events and not self.check_mode:
            self.ledger(
                "write",
                generation=fence["generation"],
                nodes=outcome.nodes,
                events=outcome.events,
                evidence=outcome.evidence,
            )
            for event in outcome.events:
                Display().display(f"motley: {event['host']} {event['kind']}: {event['detail']}")
        return {"changed": bool(outcome.events), "fence": fence, **outcome.result}

    def _named(self) -> list[str]:
        name = "motley_hosts"
        hosts = parse_hosts(self.variable(name) or [], name, self.layout.compute)
        if not hosts:
            raise InputError(f"Name the nodes: -e {name}=HOSTS.")
        return hosts

    def _take(self, view: View) -> Outcome:
        if parse_flag(self.variable("motley_repaired") or False, "motley_repaired"):
            raise InputError("Give motley_repaired on the command line: -e motley_repaired=true.")
        hosts, reason = self._named(), holds.parse_reason(self.variable("motley_reason"))
        given = self.variable("motley_technician")
        technician = given not in (None, "") and parse_flag(given, "motley_technician")
        if given not in (None, "") and not technician:
            raise InputError("Give motley_technician on the command line, with -e.")
        if technician:
            switching.timeout(self)
            boot.refuse_unfit(view.cluster, self, standing.for_technician(view.cluster, hosts))
        outcome = repair.take(view, hosts, reason, self.operator)
        names = {host: view.cluster.node_name(host) for host in hosts}
        outcome.result.update(names=names, patience=view.options.time_limit, technician=technician)
        return outcome

    def _wait(self, taken: dict[str, Any]) -> dict[str, Any]:
        names, states = taken["names"], self.variable("__motley_scheduler")["states"]
        deadline = time.monotonic() + (0 if self.check_mode else taken["patience"])
        told: list[str] = []
        while True:
            busy = [host for host, node in names.items() if states[node]["jobs"]]
            left = deadline - time.monotonic()
            if not busy or left <= 0:
                break
            if busy != told:
                told = busy
                for line in repair.occupancy(names, states):
                    Display().display(f"motley: {line}")
                Display().display("motley: waiting. The hold stays if you interrupt this run.")
            watch = [names[host] for host in busy]
            states = schedulers.ask(self, watch=watch, timeout=min(_SLICE, int(left) + 1))["states"]
            self.stop_if_orphaned()
        lines = repair.occupancy(names, states)
        if self.check_mode:
            lines = [
                f"{host}: would be held; it has {len(states[node]['jobs'])} job(s)."
                for host, node in names.items()
            ]
        status = "planned" if self.check_mode else "waiting" if busy else "empty"
        return {"lines": lines, "outcome": {"status": status, "busy": busy}}

    def _accept(self, view: View) -> Outcome:
        outcome = repair.give_back(view, self._named(), self.losses, self.operator)
        adopted.refuse_outdated(self, view.cluster, outcome)
        controller, slurms = self.layout.head, outcome.nodes.keys() - view.cluster.workers
        if slurms and controller not in self.batch:
            raise InputError(
                f"slurm.conf may have to change, and the controller {controller} is not in this "
                f"run. Add it: --limit '{controller},...'."
            )
        return outcome

    def _confirm(self, view: View) -> Outcome:
        found = [(host, view.cluster.stored(host, "hold")) for host in self._named()]
        if lines := by_message(
            [(h, f"still {holds.describe(hold)}.") for h, hold in found if hold]
        ):
            raise MotleyError(" ".join(lines))
        return Outcome()

    def _judge(self, view: View) -> Outcome:
        due = [host for host in self.variable("__motley_gated") if host in self.batch]
        waiting = {
            host: why
            for host in due
            if (why := gating.obstacle(view, host) or (view.state(host)["jobs"] and "it has jobs"))
        }
        self.warn(by_message([(h, f"stays held, untested: {why}.") for h, why in waiting.items()]))
        return rollout_steps.judge(view, dict.fromkeys(h for h in due if h not in waiting))

    def _settle(self, view: View) -> Outcome:
        judged = self.variable("__motley_gate")
        failures = {host: Failure(*parts) for host, parts in judged["failures"].items()}
        outputs = self.variable("__motley_scheduler")["outputs"]
        outcome = gating.settle(view, judged["gates"], failures, outputs)
        failed = {e["host"]: e["detail"] for e in outcome.events if e["kind"] == "failed"}
        outcome.result["kept"] = failed
        return outcome
