"""Reach the inventory's BMCs from any action. What is read here must go into no result."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.bmc import options
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.values import parse_text, suggest
from . import remote
from .cluster import ClusterAction

_HOMES = ("boot_server", "slurm_controller", "kubernetes_control")


def has(action: ClusterAction, host: str) -> bool:
    return _variable(action, host, "address") not in (None, "")


def access(action: ClusterAction, host: str) -> options.Access:
    """Its errors leave it to the caller to name the host."""
    given = {key: _variable(action, host, key) for key in options.KEYS if key != "ca"}
    if name := _variable(action, host, "ca_file"):
        given["ca"] = _read(action, parse_text(name, "bmc_ca_file"))
    return options.parse(given)


def places(action: ClusterAction) -> dict[str, options.Place]:
    """Return where every BMC of the inventory is, leaving out those that are ill described."""
    found = {}
    for host in action.group("all"):
        with suppress(InputError):
            if has(action, host):
                keys = ("address", "protocol", "system")
                found[host] = options.locate({key: _variable(action, host, key) for key in keys})
    return found


def connection(action: ClusterAction, host: str) -> dict[str, Any] | None:
    """Return what `module_utils.bmc.connect` takes, password and all."""
    try:
        return access(action, host).as_dict() if has(action, host) else None
    except InputError as error:
        raise InputError(f"{host}: {error}") from None


def reached_from(action: ClusterAction, host: str) -> str:
    """Return the host that talks to this one's BMC."""
    named, known = _variable(action, host, "host"), action.task_vars["groups"]
    if named in (None, ""):
        # A host that is off cannot turn itself on.
        homes = (str(each) for group in _HOMES for each in known.get(group, []))
        first = next(homes, None)
        if first is None:
            raise InputError("bmc_host is not set. Name a host that reaches the BMCs' network.")
        return next(homes, first) if first == host else first
    name = parse_text(named, "bmc_host")
    if name != "localhost" and name not in action.task_vars["hostvars"]:
        raise InputError(
            f"bmc_host is {name!r}, which is not in the inventory.{suggest(name, known['all'])} "
            "Name a host that reaches the BMCs' network, or localhost."
        )
    return name


def serve(
    action: ClusterAction, via: str, nodes: Mapping[str, Mapping[str, Any]], **pace: int
) -> dict[str, Any]:
    """Run the module `bmc_fleet` on `via`, for each {connection, request}."""
    site = {name: action.host_variable(via, f"motley_{name}") for name in ("mirrors", "proxy")}
    task, become = action._task, action._task.become
    task.become = become and via != "localhost"  # An AWX job has no sudo, and needs none for this.
    try:
        return remote.call(action, via, "bmc_fleet", nodes=json.dumps(nodes), **pace, **site)
    finally:
        task.become = become


def power(action: ClusterAction, host: str, state: str) -> None:
    """Turn a node on, off or off and on, at once and whatever it runs, and wait for its BMC."""
    found = connection(action, host)
    if found is None:
        raise InputError(f"{host}: bmc_address is not set, so Motley cannot switch its power.")
    node = {"connection": found, "request": {"state": state, "grace": 0}}
    result = serve(action, reached_from(action, host), {host: node})["nodes"][host]
    if "error" in result:
        raise MotleyError(f"{host}: {result['error']}")


def _variable(action: ClusterAction, host: str, key: str) -> Any:
    try:
        return action.host_variable(host, f"bmc_{key}")
    except AnsibleError:  # Its words would quote the value.
        raise InputError(
            f"bmc_{key} cannot be worked out. Check the variables that it names and the vault's "
            "password. If it has braces of its own, mark it !unsafe."
        ) from None


@cache
def _read(action: ClusterAction, name: str) -> str:
    try:
        return action.read_file(name).decode(errors="replace")
    except (AnsibleError, OSError):
        raise InputError(
            f"bmc_ca_file is {name!r}, which cannot be read. Name a file on the Ansible controller."
        ) from None
