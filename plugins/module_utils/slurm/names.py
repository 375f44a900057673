"""The names in a site's Slurm files that its users and scripts may rely on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from . import conf

_STRUCTURE = (*conf.RECORDS, "include", "nodes", "feature", "features", "gres")


def gres(text: str) -> set[str]:
    """Return each GRES of a node's line alone, and with its type."""
    found = set()
    for part in filter(None, re.sub(r"\([^)]*\)", "", text).split(",")):
        name, *rest = (word for word in part.split(":") if word != "no_consume")
        typed = len(rest) > 1 or (rest and not re.fullmatch(r"\d+[KMGTP]?", rest[0], re.I))
        found |= {name, f"{name}:{rest[0]}"} if typed else {name}
    return found


def of(files: Mapping[str, str]) -> list[str]:
    """Return texts such as 'feature ib'. A partition's key is like 'key batch.maxtime'."""
    found = set()
    for root in conf.FILES:
        for line in conf.parse(conf.inlined(files, root, keep=True)):
            kind, first = next(iter(line.items()))
            if kind == "include":
                found.add(f"include {posixpath.basename(first)}")
            elif root == "gres.conf":
                found.update(f"GRES {name}" for name in gres(line.get("name", "")))
            elif root == "topology.conf":
                found.add(f"switch {first}")
            else:
                found |= _of_line(kind, first, line)
    return sorted(found)


def _of_line(kind: str, first: str, line: conf.Line) -> set[str]:
    prefix = {"partitionname": f"{first}.", "nodename": "node."}.get(kind, "")
    if kind == "nodeset":
        return {f"nodeset {first}"}
    if kind in conf.RECORDS and not prefix:
        return set()
    features = f"{line.get('feature', '')},{line.get('features', '')}".split(",")
    found = {f"key {prefix}{key}" for key in line if key not in _STRUCTURE}
    found.update(f"feature {name}" for name in features if name)
    found.update(
        f"GRES {name}" for key in ("gres", "grestypes") for name in gres(line.get(key, ""))
    )
    if kind == "partitionname" and first.upper() != "DEFAULT":
        found.add(f"partition {first}")
    return found
