"""Read the role's variables."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ..errors import InputError
from ..packages.site import parse_url
from ..values import (
    MIB,
    parse_count,
    parse_duration,
    parse_flag,
    parse_mapping,
    parse_size,
    parse_text,
    suggest,
)
from . import versions

Data = Mapping[str, Any]
KIND = {"kind": "KubeletConfiguration"}
_CHOICES = {
    "cpu_manager_policy": ("cpuManagerPolicy", ("none", "static")),
    "topology_manager_policy": (
        "topologyManagerPolicy",
        ("none", "best-effort", "restricted", "single-numa-node"),
    ),
    "topology_manager_scope": ("topologyManagerScope", ("container", "pod")),
}
_RESERVED = {"system_reserved": "systemReserved", "kube_reserved": "kubeReserved"}
# Not the token: these are logged as a survey's arguments.
NAMES = (
    *("manage", "version", "node_name", "node_ip", "api_server", "join_timeout"),
    *(*_CHOICES, *_RESERVED, "reserved_cpus", "max_pods", "keep_swap", "config"),
)
_NOT_PASSED = {
    "cgroupDriver": "it must follow the container runtime's",
    "registerWithTaints": "it keeps pods off a node that has not passed its gates",
    "registerNode": "a worker must have a Node",
    "staticPodURLHeader": "it holds secrets, and settings are recorded in the ledger",
}
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_TOKEN = re.compile(r"[a-z0-9]{6}\.[a-z0-9]{16}")


class Options(NamedTuple):
    version: str | None
    node_name: str | None
    node_ip: str | None
    api_server: str | None
    join_timeout: int
    config: dict[str, Any]


def is_managed(given: Data) -> bool:
    return given.get("manage") in (None, "") or parse_flag(given["manage"], "kubelet_manage")


def parse(given: Data) -> Options:
    given = {name: value for name, value in given.items() if value not in (None, "")}
    name, timeout = given.get("node_name"), given.get("join_timeout", "5m")
    is_managed(given)
    return Options(
        version=versions.parse(given.get("version"), "kubelet_version"),
        node_name=None if name is None else parse_text(name, "kubelet_node_name").lower(),
        node_ip=_addresses(given["node_ip"]) if "node_ip" in given else None,
        api_server=_server(given["api_server"]) if "api_server" in given else None,
        join_timeout=parse_duration(timeout, "kubelet_join_timeout"),
        config=_config(given),
    )


def is_node_name(name: str) -> bool:
    return len(name) <= 253 and bool(re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", name))


def parse_token(value: object) -> str | None:
    if value is None or value == "":
        return None
    if not _TOKEN.fullmatch(str(value).strip()):
        raise InputError(
            "kubelet_token is no bootstrap token. Give the 6 and 16 characters, with a dot between "
            "them, that 'kubeadm token create' prints; or remove it, and Motley makes one."
        )
    return str(value).strip()


def _server(value: object) -> str:
    text = str(value).strip()
    address = parse_url(text if "://" in text else f"https://{text}", "kubelet_api_server", "https")
    return address.url.rstrip("/")


def _addresses(value: object) -> str:
    words = value if isinstance(value, list) else str(value).split(",")
    try:
        found = [ipaddress.ip_address(str(word).strip()) for word in words]
    except ValueError:
        found = []
    if not found or len({address.version for address in found}) != len(found):
        raise InputError(f"kubelet_node_ip is {value!r}. Write one address, or one of each family.")
    return ",".join(map(str, found))


def _config(given: Data) -> dict[str, Any]:
    """Return the fields of a KubeletConfiguration that the variables ask for."""
    named: dict[str, tuple[str, Any]] = {}
    for name, (key, choices) in _CHOICES.items():
        if name in given:
            named[name] = key, _choice(given[name], f"kubelet_{name}", choices)
    for name, key in _RESERVED.items():
        if reserved := _reserved(given.get(name), f"kubelet_{name}"):
            named[name] = key, reserved
    if "reserved_cpus" in given:
        named["reserved_cpus"] = "reservedSystemCPUs", _cpu_list(given["reserved_cpus"])
    if "max_pods" in given:
        named["max_pods"] = "maxPods", parse_count(given["max_pods"], "kubelet_max_pods", minimum=1)
    if parse_flag(given.get("keep_swap", False), "kubelet_keep_swap"):
        named["keep_swap"] = "failSwapOn", False
    config = _passed(given.get("config"))
    for name, (key, value) in named.items():
        if config.setdefault(key, value) != value:
            raise InputError(f"kubelet_{name} and kubelet_config.{key} disagree. Keep one.")
    return config


def _passed(value: object) -> dict[str, Any]:
    config = {}
    for key, each in parse_mapping(value, "kubelet_config").items():
        if not re.fullmatch(r"[a-z][A-Za-z0-9]*", str(key)):
            raise InputError(
                f"kubelet_config has the key {key!r}. Write the fields of a KubeletConfiguration, "
                "such as containerLogMaxSize, and not flags."
            )
        if key in _NOT_PASSED:
            raise InputError(f"kubelet_config may not set {key}: {_NOT_PASSED[key]}. Remove it.")
        if key not in ("apiVersion", "kind") and each is not None:
            config[key] = each
    return config


def _choice(value: object, what: str, choices: Sequence[str]) -> str:
    word = re.sub(r"[-_ ]", "", str(value).lower())
    for choice in choices:
        if word == choice.replace("-", ""):
            return choice
    raise InputError(f"{what} is {value!r}.{suggest(value, choices)} Write {', '.join(choices)}.")


def _reserved(value: object, what: str) -> dict[str, str]:
    keys = ("cpu", "memory", "ephemeral-storage", "ephemeral_storage", "pid")
    found = {}
    for key, each in parse_mapping(value, what, keys).items():
        where = f"{what}.{key}"
        if key == "cpu":
            thousandths = millicores(each)
            if thousandths is None:
                raise InputError(f"{where} is {each!r}. Write cores, such as 2, 0.5 or 500m.")
            found[key] = f"{thousandths}m" if thousandths % 1000 else str(thousandths // 1000)
        elif key == "pid":
            found[key] = str(parse_count(each, where))
        elif re.fullmatch(r"[0-9.]+m", str(each).strip()):
            raise InputError(
                f"{where} is {each!r}, which Kubernetes reads as thousandths of a byte. Write Mi."
            )
        else:
            found[key.replace("_", "-")] = _quantity(parse_size(each, where))
    return found


def _quantity(size: int) -> str:
    units = ((1024 * MIB, "Gi"), (MIB, "Mi"), (10**9, "G"), (10**6, "M"), (1, ""))
    unit, suffix = next((unit, suffix) for unit, suffix in units if size % unit == 0)
    return f"{size // unit}{suffix}"


def millicores(value: object) -> int | None:
    found = re.fullmatch(r"([0-9]{1,9})m|([0-9]{1,6}(?:\.[0-9]{1,3})?)", str(value).strip())
    if not found:
        return None
    return int(found[1]) if found[1] else int(Decimal(found[2]) * 1000)


def cpus(text: str) -> set[int]:
    """Read a list such as 0-3,8. One that is malformed is empty."""
    found: set[int] = set()
    for word in text.split(","):
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", word.strip())
        if not span or int(span[2] or span[1]) < int(span[1]):
            return set()
        found.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return found


def _cpu_list(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if not cpus(text):
        raise InputError(f"kubelet_reserved_cpus is {value!r}. Write CPUs, such as '0-1,64-65'.")
    return text.replace(" ", "")
