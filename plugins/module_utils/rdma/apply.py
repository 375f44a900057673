"""Carry out the plan for a host."""

from __future__ import annotations

import os
from typing import Any

from .. import files, occupancy, services, storage
from ..command import attempt, run, wait_until
from ..errors import MotleyError
from ..packages import repositories
from ..packages.converge import Wanted, converge
from ..part import Data
from . import plan, roce


def apply(wanted: Data, hardware: Data, site: Data, check_mode: bool) -> dict[str, Any]:
    todo = plan.make(wanted, hardware)
    if not check_mode:
        _begin(todo, wanted)
    # Files first: installing opensm starts it, and installing rdma-core brings its rules.
    written = files.sync(todo.entries, check_mode)
    try:
        with repositories.reaching(site):
            installed = converge(Wanted(todo.packages), check_mode) if todo.packages else {}
    except MotleyError as error:
        if wanted["asked"]:
            raise
        installed = {
            "warnings": [f"{error} To go without RDMA's packages, set rdma_enabled=false."]
        }
        if not check_mode and "rdma-core" in plan.make(wanted, hardware).packages:
            rules = [each for each in todo.entries if each.dest == plan.NAMING_RULE]
            files.sync([files.Entry(each.dest, "absent") for each in rules], check_mode)
            written = written if len(todo.entries) > len(rules) else {}
    if not check_mode:
        _finish(todo, wanted, hardware)
    steps = "".join(f"{step}\n" for step in todo.steps)
    shown = [{"before_header": "rdma", "after_header": "rdma", "before": "", "after": steps}]
    return repositories.merged(
        written, installed, {"changed": True, "diff": shown} if steps else {}
    )


def _begin(todo: plan.Plan, wanted: Data) -> None:
    if absent := [name for name in todo.add if not os.path.exists(f"/sys/class/net/{name}")]:
        raise MotleyError(
            f"rdma_soft_roce names {', '.join(absent)}, and this host's interfaces are "
            f"{', '.join(sorted(os.listdir('/sys/class/net')))}. Correct it."
        )
    if todo.delete and occupancy.runs_job():
        raise MotleyError(
            f"{', '.join(todo.delete)} was not deleted, since a job may use it. Drain the node."
        )
    if wanted["asked"]:
        # Beforehand, so that a killed run neither disowns what it made nor skips the gate.
        noted = storage.load_state("rdma")
        plan.note(
            untested=True,
            soft_roce=sorted({*noted.get("soft_roce", []), *todo.add}),
            units=sorted({*noted.get("units", []), *_units(wanted)}),
        )
    for unit in todo.disable:
        # It fails for a unit that is gone already.
        if attempt(["systemctl", "cat", unit]).code == 0:
            run(["systemctl", "disable", "--now", unit])


def _units(wanted: Data) -> list[str]:
    units = {roce.UNIT: wanted["soft_roce"], "opensm.service": wanted["subnet_manager"]}
    return [unit for unit, on in units.items() if on]


def _finish(todo: plan.Plan, wanted: Data, hardware: Data) -> None:
    for name in todo.modules:
        loaded = attempt(["modprobe", name])
        if loaded.code:
            raise MotleyError(
                f"The module {name} does not load: {loaded.complaint}. Boot a kernel that has it; "
                "cloud kernels lack some, and Ubuntu's are in linux-modules-extra."
            )
    for device in todo.delete:
        run(["rdma", "link", "delete", device])
    for interface in todo.add:
        run(roce.add_command(interface))
    for port in todo.v1:
        roce.set_v2(port)
    if any(entry.dest.startswith("/etc/systemd/") for entry in todo.entries):
        run(["systemctl", "daemon-reload"])
    for unit in todo.enable:
        services.enable(unit, check_mode=False)
    guids = plan.managed_guids(plan.read_ports(hardware), wanted)
    if todo.start:
        services.control("restart", "opensm.service")
        if not wait_until(lambda: plan.manager_runs(guids), 20):
            raise MotleyError("opensm did not start. See 'journalctl -u opensm*' and its log.")
    if noted := storage.load_state("rdma"):
        kept = [name for name in noted.get("soft_roce", []) if name in wanted["soft_roce"]]
        plan.note(soft_roce=kept, units=_units(wanted), guids=guids)
