"""Read the role's variables. One that is unset is None, and leaves its part of the host alone."""

from __future__ import annotations

import ipaddress
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any

from ..errors import InputError
from ..part import Data
from ..values import (
    parse_count,
    parse_duration,
    parse_flag,
    parse_list,
    parse_mapping,
    parse_names,
    parse_size,
    parse_text,
    suggest,
)

_Entry = dict[str, Any]
_OWNERSHIP = ("owner", "group", "mode")
_SYSTEM = re.compile(
    r"/(var|var/(lib|log|run|spool)|usr|usr/(s?bin|lib\w*)(/.*)?|"
    r"(etc|boot|dev|proc|sys|run|s?bin|lib|lib64|var/lib/motley)(/.*)?)?"
)
# Each row holds choices of which one applies.
_EXPORT_CHOICES = (
    "rw ro",
    "sync async",
    "root_squash no_root_squash",
    "no_subtree_check subtree_check",
    "no_all_squash all_squash",
    "secure insecure",
    "wdelay no_wdelay",
    "hide nohide",
    "acl no_acl",
    "crossmnt",
    "mountpoint",
    "security_label",
)
_EXPORT_VALUES = r"(anonuid|anongid)=\d+|fsid=(root|[0-9a-fA-F-]+)|sec=(sys|krb5[ip]?|:)+"
_MOUNT_CHOICES = ("hard soft softerr", "nosuid suid", "nodev dev", "bg fg")
_NQN = re.compile(r"nqn\.\d{4}-\d\d\.[A-Za-z0-9._:@+=-]{1,211}")


def parse(options: Data, host: str) -> dict[str, Any]:
    def each(name: str, read: Callable[[object, str], _Entry], *key: str) -> list[_Entry] | None:
        if name not in options:
            return None
        what = f"storage_{name}"
        items = enumerate(parse_list(options[name], what))
        entries = [read(item, f"{what}[{number}]") for number, item in items]
        names = [" ".join(str(entry[part]) for part in key) for entry in entries]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{what} lists {twice[0]} twice. Keep one entry.")
        return sorted(entries, key=lambda entry: [entry[part] for part in key])

    nqn = options.get("nvme_host_nqn")
    wanted: dict[str, Any] = {
        "host": host,
        "exports": each("exports", _export, "path"),
        "mounts": each("mounts", _mount, "path"),
        "targets": each("nvme_targets", _target, "nqn", "transport", "address", "port"),
        "host_nqn": _nqn(nqn, "storage_nvme_host_nqn") if nqn else None,
        "cache": _cache(options["cache"]) if options.get("cache") not in (None, "", {}) else None,
        "state": _state(options.get("slurm_settings")) if "mounts" in options else None,
    }
    if wanted["cache"] and wanted["cache"]["max_age"]:
        _refuse_swept(wanted, _state(options.get("slurm_settings")))
    for mount in wanted["mounts"] or []:
        if wanted["cache"] and mount["server"] != host and within(wanted["cache"]["path"], mount):
            raise InputError(
                f"storage_cache.path is under {mount['path']}, which storage_mounts mounts. "
                "Name a directory on a local disk."
            )
    return wanted


def _refuse_swept(wanted: Data, state: str | None) -> None:
    cache = wanted["cache"]
    # The cache itself may be exported.
    kept = {e["path"]: "the export" for e in wanted["exports"] or [] if e["path"] != cache["path"]}
    if state:
        kept[posixpath.normpath(state.strip())] = "Slurm's state in"
    for path, what in kept.items():
        if within(path, cache):
            raise InputError(
                f"storage_cache.max_age would delete the old files of {what} {path}. Give the "
                f"cache a directory of its own, not {cache['path']}."
            )


def within(path: str, top: Data) -> bool:
    return f"{path}/".startswith(top["path"].rstrip("/") + "/")


def _state(settings: object) -> str | None:
    given = parse_mapping(settings, "slurm_settings").items()
    return next((str(v) for k, v in given if str(k).lower() == "statesavelocation" and v), None)


def _entry(value: object, what: str, required: Iterable[str], optional: Iterable[str]) -> Data:
    entry = parse_mapping(value, what, (*required, *optional))
    for key in required:
        if entry.get(key) in (None, "", []):
            raise InputError(f"{what} has no {key}. Add it.")
    return {key: item for key, item in entry.items() if item is not None}


def _path(value: object, what: str, *, local: bool = True) -> str:
    text = parse_text(value, what)
    if not re.fullmatch(r"/[\w./+@=-]*", text, re.ASCII) or ".." in text.split("/"):
        raise InputError(
            f"{what} is {value!r}. Write an absolute path of letters, digits and any of ._-+@=."
        )
    path = posixpath.normpath("/" + text.lstrip("/"))
    if local and _SYSTEM.fullmatch(path):
        raise InputError(f"{what} is {value!r}, which belongs to the system. Name another path.")
    return path


def _ownership(entry: Data, what: str) -> _Entry:
    found: _Entry = dict.fromkeys(_OWNERSHIP)
    for key in ("owner", "group"):
        if key in entry:
            found[key] = parse_text(entry[key], f"{what}.{key}")
            if not re.fullmatch(r"\w[\w.@$ -]*", found[key]):
                raise InputError(f"{what}.{key} is {entry[key]!r}. Write a name or a number.")
    if "mode" in entry:
        found["mode"] = entry["mode"]
        if not isinstance(found["mode"], str) or not re.fullmatch("0?[0-7]{3,4}", found["mode"]):
            raise InputError(
                f"{what}.mode is {entry['mode']!r}. Write it in octal and in quotes, like '0755'."
            )
    return found


def _options(entry: Data, what: str) -> list[str]:
    texts = parse_names(entry.get("options"), f"{what}.options")
    return [word.strip(" ") for text in texts for word in text.split(",") if word.strip(" ")]


def _laid_over(defaults: str, given: list[str], choices: Iterable[str], what: str) -> str:
    kept = defaults.split()
    for row in map(str.split, choices):
        chosen = [word for word in row if word in given]
        if len(chosen) > 1:
            raise InputError(f"{what}.options has both {' and '.join(chosen)}. Keep one.")
        kept = [word for word in kept if not chosen or word not in row]
    return ",".join(dict.fromkeys([*kept, *given]))


def _subnet(text: str, what: str) -> str:
    try:
        subnet = ipaddress.ip_network(text)
    except ValueError:
        subnet = None
    if subnet is None or "%" in text or not subnet.prefixlen:
        raise InputError(
            f"{what} has {text!r}. Write an address, or a subnet by its first address such as "
            "10.0.0.0/24. An export to everyone is not made."
        )
    return str(subnet.network_address if subnet.num_addresses == 1 else subnet)


def _export(value: object, what: str) -> _Entry:
    entry = _entry(value, what, ("path", "clients"), ("options", *_OWNERSHIP))
    given, known = _options(entry, what), " ".join(_EXPORT_CHOICES).split()
    for word in given:
        # exportfs would withdraw the export from its clients over an option that it cannot read.
        if word not in known and not re.fullmatch(_EXPORT_VALUES, word):
            raise InputError(
                f"{what}.options has {word!r}.{suggest(word, known)} The options are: "
                f"{', '.join(known)}, anonuid=, anongid=, fsid= and sec=."
            )
    clients = parse_names(entry["clients"], f"{what}.clients")
    return {
        "path": _path(entry["path"], f"{what}.path"),
        "clients": list(dict.fromkeys(_subnet(text, f"{what}.clients") for text in clients)),
        "options": _laid_over("rw sync root_squash no_subtree_check", given, _EXPORT_CHOICES, what),
        **_ownership(entry, what),
    }


def _host(value: object, what: str) -> str:
    text = parse_text(value, what)
    try:
        return str(ipaddress.ip_address(text.strip("[]").replace("%", "/")))
    except ValueError:
        if not re.fullmatch(r"(?![\d.]+$)\w[\w.-]*", text, re.ASCII):
            raise InputError(f"{what} is {value!r}. Write one host name or address.") from None
    return text


def _mount(value: object, what: str) -> _Entry:
    optional = ("export", "address", "options", "required", "hide_content")
    entry = _entry(value, what, ("path", "server"), optional)
    given = _options(entry, what)
    for word in given:
        if not re.fullmatch(r"\w[\w.:=-]*", word, re.ASCII):
            raise InputError(f"{what}.options has {word!r}. Write options such as nconnect=4.")
        if re.fullmatch(r"noauto|r?bind|remount|move|x-systemd.automount|(nfs)?vers=[23]", word):
            raise InputError(
                f"{what}.options has {word}, but Motley keeps NFSv4 mounted all the time. "
                "Remove it, or write this mount in /etc/fstab yourself."
            )
    return {
        "path": _path(entry["path"], f"{what}.path"),
        "server": _host(entry["server"], f"{what}.server"),
        "address": _host(entry.get("address", entry["server"]), f"{what}.address"),
        "export": _path(entry.get("export", entry["path"]), f"{what}.export", local=False),
        # With bg, a boot does not wait for the server, and systemd keeps trying.
        "options": _laid_over("hard nosuid nodev bg _netdev", given, _MOUNT_CHOICES, what),
        "required": parse_flag(entry.get("required", True), f"{what}.required"),
        "hide_content": parse_flag(entry.get("hide_content", False), f"{what}.hide_content"),
    }


def _nqn(value: object, what: str) -> str:
    text = parse_text(value, what)
    if not _NQN.fullmatch(text) or text == "nqn.2014-08.org.nvmexpress.discovery":
        raise InputError(
            f"{what} is {value!r}. Write an NQN such as nqn.2024-01.org.example:models, and not "
            "the discovery service's."
        )
    return text


def _target(value: object, what: str) -> _Entry:
    entry = _entry(value, what, ("nqn", "address"), ("transport", "port"))
    transport = parse_text(entry.get("transport", "tcp"), f"{what}.transport").lower()
    if transport not in ("tcp", "rdma"):
        raise InputError(f"{what}.transport is {entry['transport']!r}. Write tcp or rdma.")
    port = parse_count(entry.get("port", 4420), f"{what}.port", minimum=1)
    if port > 65535:
        raise InputError(f"{what}.port is {port}. Write one up to 65535.")
    address = _host(entry["address"], f"{what}.address")
    if not re.fullmatch(r"[\d.]+|.*:.*", address):
        raise InputError(f"{what}.address is {address!r}. Write an IP address.")
    nqn = _nqn(entry["nqn"], f"{what}.nqn")
    return {"nqn": nqn, "transport": transport, "address": address, "port": port}


def cache_path(value: object, what: str) -> str:
    path = _path(value, what)
    if re.fullmatch(r"/(home|root|tmp|opt|srv|mnt|var/(cache|tmp)|var/(lib|spool)/slurm.*)", path):
        raise InputError(f"{what} is {path}. Give the cache a directory of its own.")
    return path


def _cache(value: object) -> _Entry:
    what = "storage_cache"
    value = {"path": value} if isinstance(value, str) else value
    entry = _entry(value, what, ("path",), ("min_free", "max_age", *_OWNERSHIP))
    return {
        "path": cache_path(entry["path"], f"{what}.path"),
        "min_free": parse_size(entry.get("min_free", 0), f"{what}.min_free"),
        "max_age": parse_duration(entry.get("max_age", 0), f"{what}.max_age"),
        **_ownership(entry, what),
    }
