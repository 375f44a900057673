"""Registry mirrors, as one hosts.toml for each registry. containerd reads them at every pull."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from .. import storage
from ..errors import InputError, MotleyError
from ..files import Entry
from ..packages.site import Address, parse_url, redacted
from ..values import parse_flag, parse_mapping
from .toml import render

DIRECTORY = "/etc/containerd/certs.d"
_WHAT = "container_runtime_mirrors"
_NOTICE = f"# Written by Motley. To change it, set {_WHAT}.\n"
_REGISTRY = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]{1,5})?|_default")
_ALIASES = {"*": "_default", "index.docker.io": "docker.io", "registry-1.docker.io": "docker.io"}


class Mirror(NamedTuple):
    address: Address
    ca: str | None = None
    skip_verify: bool = False


Mirrors = Mapping[str, list[Mirror]]


def parse(value: object) -> Mirrors:
    if value not in (None, "") and not isinstance(value, Mapping):
        raise InputError(f"{_WHAT} is no mapping. Write REGISTRY: URL, or a list of URLs.")
    found: dict[str, list[Mirror]] = {}
    for key, given in parse_mapping(value or None, _WHAT).items():
        name = re.sub(r"^https?://|/$", "", str(key).strip().lower())
        name = _ALIASES.get(name, name)
        if not _REGISTRY.fullmatch(name):
            raise InputError(
                f"{_WHAT} has the key {redacted(str(key))!r}. Write a registry, such as docker.io "
                "or registry.example.org:5000, or '*' for all."
            )
        if name in found:
            raise InputError(f"{_WHAT} names {name} twice. Keep one.")
        entries = given if isinstance(given, list) else [] if given is None else [given]
        found[name] = [_mirror(entry, f"{_WHAT}.{name}") for entry in entries]
        if len({mirror.address.url for mirror in found[name]}) < len(entries):
            raise InputError(f"{_WHAT}.{name} lists a mirror twice. Keep one.")
    return {name: listed for name, listed in found.items() if listed}


def _mirror(entry: object, what: str) -> Mirror:
    whole = entry if isinstance(entry, Mapping) else {"url": entry}
    given = parse_mapping(whole, what, ("url", "ca", "skip_verify"))
    url, ca = given.get("url"), given.get("ca")
    if isinstance(url, str) and "://" not in url:
        url = f"https://{url.strip()}"
    address = parse_url(url, what, "https http")
    if "?" in address.url:
        raise InputError(f"{what} has a query. Give credentials as user:password@host.")
    if ca is not None and not (isinstance(ca, str) and ca.startswith("/")):
        raise InputError(f"{what}.ca is no absolute path. Name a certificate's file on the node.")
    skip = parse_flag(given.get("skip_verify", False), f"{what}.skip_verify")
    return Mirror(address._replace(url=address.url.rstrip("/")), ca, skip)


def text(listed: list[Mirror]) -> str:
    """With no `server`, the registry itself comes after the mirrors."""
    lines = []
    for (url, user, password), ca, skip_verify in listed:
        lines += ["", f"[host.{render(url)}]", '  capabilities = ["pull", "resolve"]']
        # containerd would add /v2 to the end of a path that has it already, as Harbor's do.
        if "/v2/" in urlsplit(url).path:
            lines.append("  override_path = true")
        lines += [f"  ca = {render(ca)}"] if ca else []
        lines += ["  skip_verify = true"] * skip_verify
        if user:
            login = base64.b64encode(f"{user}:{password}".encode()).decode()
            lines += [f"  [host.{render(url)}.header]", f'    authorization = "Basic {login}"']
    return _NOTICE + "".join(f"{line}\n" for line in lines)


def entries(mirrors: Mirrors, directory: Path) -> list[Entry]:
    """Return the files to write, and Motley's own that are no longer wanted."""
    wanted = {directory / name / "hosts.toml": listed for name, listed in mirrors.items()}
    found = []
    for path in sorted({*wanted, *directory.glob("*/hosts.toml")}):
        old = storage.read(path)
        ours = old is None or old.startswith(_NOTICE)
        if path in wanted and not ours:
            raise MotleyError(
                f"{path} is the site's own, and {_WHAT} names {path.parent.name} too. Remove the "
                "file, or that entry."
            )
        if ours:
            listed = wanted.get(path, [])
            for ca in (mirror.ca for mirror in listed):
                if ca and not Path(ca).is_file():
                    raise MotleyError(f"{_WHAT} names the CA {ca}, which is not on this host.")
            found.append(
                Entry(
                    str(path),
                    "file" if listed else "absent",
                    text(listed).encode(),
                    mode="0600" if any(mirror.address.user for mirror in listed) else "0644",
                    redact=r'(?<="Basic )[^"]*',
                )
            )
    return found
