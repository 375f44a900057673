"""Run a workload's own commands, and measure around them."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import Any

from . import links, process, storage
from .device_memory import Sampler
from .printed import NOT_FINITE, find_json

_VISIBLE = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")


def run_gates(request: Mapping[str, Any]) -> dict[str, Any]:
    env = {**request["env"], **_first_gpus(request["gpus"])}
    return {
        "gates": {
            name: _run_gate(gate, {**env, "MOTLEY_GATE": name})
            for name, gate in request["gates"].items()
        }
    }


def warm_up(request: Mapping[str, Any]) -> dict[str, Any]:
    failure = process.run(request["command"], request["timeout"], env=request["env"]).failure
    return {"fault": failure and f"the warm-up command {failure}"}


def _first_gpus(count: int) -> dict[str, str]:
    """Show a command one replica's GPUs, though the job may hold all to look at their links."""
    return {
        name: ",".join(os.environ[name].split(",")[:count])
        for name in _VISIBLE
        if count and name in os.environ
    }


def _run_gate(gate: Mapping[str, Any], env: Mapping[str, str]) -> dict[str, Any]:
    result: dict[str, Any] = {"runs": []}
    if "links" in gate:
        result["links"] = links.read_links(**gate["links"])
    result["storage"] = {
        path: storage.fault(path, gate["storage_timeout"]) for path in gate["storage"]
    }
    for repeat in range(1, gate["repeats"] + 1):
        run = _run_once(gate, {**env, "MOTLEY_REPEAT": str(repeat)})
        result["runs"].append(run)
        if run["fault"]:
            break
    return result


def _run_once(gate: Mapping[str, Any], env: Mapping[str, str]) -> dict[str, Any]:
    measured = {}
    if gate["ready"]:
        ended = _start_replica(gate, env)
    elif "sample" in gate:
        with Sampler(gate["sample"]) as sampler:
            ended = process.run(gate["command"], gate["timeout"], env=env)
        measured["sampled"] = sampler.result()
    else:
        ended = process.run(gate["command"], gate["timeout"], env=env)
    return {**run_result(gate, ended), **measured}


def run_result(gate: Mapping[str, Any], ended: process.Ended) -> dict[str, Any]:
    found = find_json(ended.out)
    fault = ended.failure
    if not fault and (gate["json"] or found.fault == NOT_FINITE):
        fault = found.fault
    return {
        "fault": fault and f"the command {fault}",
        "json": found.value if gate["json"] else None,
        "seconds": ended.seconds,
        "resident_mib": ended.resident_mib,
    }


def _start_replica(gate: Mapping[str, Any], env: Mapping[str, str]) -> process.Ended:
    """Keep the replica running until `ready` succeeds, whose output stands for the gate's."""
    deadline = time.monotonic() + gate["timeout"]

    def ask() -> process.Ended:
        left = max(1, round(deadline - time.monotonic()))
        return process.run(gate["ready"], left, env=env)

    answer = ask()
    if not answer.failure:
        return answer._replace(failure="was not started, as 'ready' succeeds without it")
    asked = 0.0

    def is_ready() -> bool:
        nonlocal answer, asked
        if time.monotonic() - asked > 0.25:
            answer, asked = ask(), time.monotonic()
        return not answer.failure

    ended = process.run(gate["command"], gate["timeout"], env=env, watch=is_ready)
    if not answer.failure:
        return ended._replace(out=answer.out)
    if ended.seconds >= gate["timeout"]:
        return ended._replace(
            failure=f"was not ready within {gate['timeout']} s ('ready' {answer.failure})"
        )
    return ended._replace(failure=ended.failure or "ended before it was ready")
