"""A kubelet's configuration: its own files, and the settings that Motley lays over them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..values import MIB, parse_size
from . import options

Data = Mapping[str, Any]
_HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", **options.KIND}
_DEFAULTS = {
    "cpuManagerPolicy": "none",
    "memoryManagerPolicy": "None",
    "topologyManagerPolicy": "none",
    "topologyManagerScope": "container",
    "maxPods": 110,
    "failSwapOn": True,
}
# The kubelet will not start on a checkpoint that was made under other values of these.
_CHECKPOINTED = (
    *("cpuManagerPolicy", "cpuManagerPolicyOptions", "reservedSystemCPUs"),
    *("memoryManagerPolicy", "reservedMemory", "kubeReserved", "systemReserved", "evictionHard"),
)
_FLAGS = {"reservedSystemCPUs": "reserved-cpus", "staticPodPath": "pod-manifest-path"}
_PAIR = re.compile(r"""("[^"]*"|'[^']*'|[^\s:'"-][^\s:]*):(?:\s+(.*))?""")


def text(settings: Data) -> str:
    """JSON is YAML too."""
    return json.dumps({**settings, **_HEADER}, indent=2, sort_keys=True) + "\n"


def fields(settings: Data) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in _HEADER}


def read(content: str) -> dict[str, Any]:
    """Read JSON, or the block YAML that kubeadm and Kubespray write; nodes have no YAML library.

    What goes beyond that comes out as something that equals no setting, which errs towards
    applying the inventory's.
    """
    try:
        found = json.loads(content)
    except ValueError:
        lines = [line.rstrip() for line in content.splitlines()]
        found = _block([line for line in lines if not re.match(r"\s*(#|$)|---", line)])
    return fields(found) if isinstance(found, dict) else {}


def _block(lines: Sequence[str]) -> Any:
    if not lines:
        return None
    margin = min(len(line) - len(line.lstrip()) for line in lines)
    lines = [line[margin:] for line in lines]
    listed = lines[0].startswith("- ")
    starts = [i for i, line in enumerate(lines) if line[0] != " " and listed == (line[0] == "-")]
    groups = [lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)])]
    if listed:
        return [_block([f" {first[1:]}", *rest]) for first, *rest in groups]
    if len(lines) == 1 and not _PAIR.fullmatch(lines[0]):
        return _scalar(lines[0])
    pairs = ((_PAIR.fullmatch(first), rest) for first, *rest in groups)
    return {
        pair[1].strip("\"'"): _block(rest) if rest else _scalar(pair[2] or "")
        for pair, rest in pairs
        if pair
    }


def _scalar(word: str) -> Any:
    if quoted := re.fullmatch(r"""(?:'([^']*)'|"([^"\\]*)")\s*(?:#.*)?""", word):
        return quoted[1] or quoted[2] or ""
    word = re.sub(r"(^|\s+)#.*", "", word)
    try:
        return json.loads(word.lower() if word in ("True", "False") else word or "null")
    except ValueError:
        return word


def merged(under: Data, over: Data) -> dict[str, Any]:
    """As the kubelet merges a drop-in: mappings by key, and anything else whole."""
    found = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(found.get(key), Mapping)
        found[key] = merged(found[key], value) if both else value
    return found


def effective(found: Data, settings: Data) -> dict[str, Any]:
    """Return what a kubelet, as `look` found it, would run with these settings laid over."""
    own = {key: value for key, value in found["own"].items() if value is not None}
    return merged({**_DEFAULTS, **own}, fields(settings))


def differing(found: Data, settings: Data) -> list[str]:
    """Name the fields that would change."""
    now, then = effective(found, found["laid"]), effective(found, settings)
    return sorted(key for key in {*now, *then} if now.get(key) != then.get(key))


def voids_checkpoints(keys: Sequence[str]) -> bool:
    return any(key in _CHECKPOINTED for key in keys)


def check(settings: Data, found: Data, hardware: Data) -> None:
    """Refuse settings on which this kubelet would not start, or which it would ignore."""
    settings = fields(settings)
    for key in settings:
        flag = _FLAGS.get(key) or re.sub(r"(?<=[a-z])(?=[A-Z])", "-", key).lower()
        if flag in found["flags"]:
            raise InputError(
                f"The kubelet is started with --{flag}, which outranks the {key} that the "
                "inventory asks for. Remove the flag from its unit, or the setting."
            )
    if not settings:
        return
    then = effective(found, settings)
    reserved = [each for k in ("kubeReserved", "systemReserved") if (each := then.get(k))]
    if not all(isinstance(each, Mapping) for each in reserved):
        return
    cores = sum(options.millicores(each.get("cpu", 0)) or 0 for each in reserved) / 1000
    named = options.cpus(str(then.get("reservedSystemCPUs") or ""))
    by_flag = {"reserved-cpus", "kube-reserved", "system-reserved"} & set(found["flags"])
    if then["cpuManagerPolicy"] == "static" and not (cores or named or by_flag):
        raise InputError(
            "kubelet_cpu_manager_policy is static, which needs CPUs set aside for the system. Set "
            "kubelet_reserved_cpus, or cpu in kubelet_system_reserved."
        )
    _check_room(named, cores, sum(_bytes(each.get("memory")) for each in reserved), hardware)


def _bytes(quantity: object) -> int:
    try:
        return parse_size(quantity, "memory")
    except InputError:
        return 0


def _check_room(named: set[int], cores: float, memory: int, hardware: Data) -> None:
    threads, total = (hardware.get("cpu") or {}).get("threads"), hardware.get("memory_mib")
    online: set[int] = set()
    for node in hardware.get("numa") or []:
        listed = node.get("cpus") or ""
        online |= options.cpus(listed) if isinstance(listed, str) else set(listed)
    if online and named - online:
        raise InputError(
            f"kubelet_reserved_cpus names CPU {min(named - online)}, which this node does not "
            "have online. Correct it, or set it for each pool."
        )
    if threads and (len(named) or cores) >= threads:
        raise InputError(
            f"{len(named) or cores:g} CPUs are reserved, and the node has {threads}, so no pod "
            "could run. Reserve fewer."
        )
    if total and memory >= total * MIB:
        raise InputError(
            f"{memory // MIB} MiB of memory are reserved, and the node has {total} MiB, so no pod "
            "could run. Reserve less."
        )
