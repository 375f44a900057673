"""Change, add and remove nodes in a site's own files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import takewhile
from typing import NamedTuple

from ...module_utils.slurm.text import Files, Statement, statements
from ..hostlist import compress, expand

CONF, GRES, TOPOLOGY = "slurm.conf", "gres.conf", "topology.conf"
# Each of these may list one value for each node of its line.
_EACH = ("NodeHostname", "NodeAddr", "BcastAddr", "Port")
Keys = Mapping[str, "str | None"]


class Defined(NamedTuple):
    line: Statement
    keys: dict[str, str]  # In lower case, with those of the DEFAULT lines above.

    @property
    def features(self) -> list[str]:
        return list(filter(None, self.keys.get("features", "").split(",")))


def defined(files: Files) -> dict[str, Defined]:
    found: dict[str, Defined] = {}
    usual: dict[str, str] = {}
    for line in files.walk(CONF, "nodename"):
        keys = {key.lower(): value for key, value in line.values.items()}
        if "feature" in keys:
            keys["features"] = keys.pop("feature")
        if keys["nodename"].upper() == "DEFAULT":
            usual.update(keys)
            continue
        names = expand(keys["nodename"])
        lists = _lists(line, len(names))
        for index, name in enumerate(names):
            own = {key.lower(): values[index] for key, values in lists.items()}
            found[name] = Defined(line, {**usual, **keys, **own})
    return found


def _lists(line: Statement, count: int) -> dict[str, list[str]]:
    lists = {}
    for key in _EACH:
        text = line.get(key) or ""
        values = expand(f"[{text.strip('[]')}]" if key == "Port" and text else text)
        if len(values) >= count > 1:
            lists[key] = values
    return lists


def _listed(line: Statement, key: str) -> list[str]:
    return expand(line.get(key) or "")


def change(files: Files, wanted: Mapping[str, Keys | None]) -> None:
    """Give nodes these keys, or with None remove their definition. A line is split as needed."""
    for line in files.walk(CONF, "nodename") if wanted else ():
        names = _listed(line, "nodename")
        if wanted.keys().isdisjoint(names):
            continue
        alike: dict[tuple[tuple[str, str | None], ...], list[str]] = defaultdict(list)
        for name in names:
            if (keys := wanted.get(name, {})) is not None:
                alike[tuple(keys.items())].append(name)
        if [names] == list(alike.values()):
            line.update(_spelled(line, dict(next(iter(alike)))))
            continue
        lists, place = _lists(line, len(names)), {name: i for i, name in enumerate(names)}
        for pairs, members in alike.items():
            folded = compress(members)
            own = {k: ",".join(v[place[n]] for n in expand(folded)) for k, v in lists.items()}
            line.before.append(
                line.copy({"NodeName": folded, **own, **_spelled(line, dict(pairs))})
            )
        line.remove()


def _spelled(line: Statement, keys: Keys) -> Keys:
    """Slurm takes Feature and Features, and the first outranks the second."""
    name = "Features" if line.get("feature") is None else "Feature"
    return {name if key == "Features" else key: value for key, value in keys.items()}


def remove(files: Files, gone: Collection[str]) -> None:
    """Slurm exits on a partition or a switch that names a node which it does not know."""
    if not gone:
        return
    change(files, dict.fromkeys(gone))
    for line in files.walk(CONF, "partitionname", "nodeset"):
        _strike(line, "Nodes", gone)
    for line in files.walk(CONF, "downnodes") + files.walk(GRES, "nodename"):
        if _strike(line, line.kind, gone):
            line.remove()
    empty, key = set(gone), "Nodes"
    while empty:
        lines = [line for line in files.walk(TOPOLOGY, "switchname") if _strike(line, key, empty)]
        empty, key = {line.get("switchname") or "" for line in lines}, "Switches"
        for line in lines:
            line.remove()
    for line in files.walk(TOPOLOGY, "blockname"):
        _strike(line, "Nodes", gone)


def _strike(line: Statement, key: str, gone: Collection[str]) -> bool:
    """Take names out of a list, and say whether that has emptied it."""
    names = _listed(line, key)
    left = [name for name in names if name not in gone]
    if left != names:
        line.update({key: compress(left)})
    return bool(names and not left)


def _join(line: Statement, names: Collection[str]) -> None:
    if (line.get("nodes") or "").upper() != "ALL":
        line.update({"Nodes": compress([*_listed(line, "nodes"), *names])})


def add_like(files: Files, peer: str, contacts: Mapping[str, Keys]) -> None:
    """Define nodes as a peer is, next to it, so that they get the same names and defaults."""
    model = defined(files).get(peer)
    if model is None:
        return
    blank: dict[str, str | None] = dict.fromkeys((*_EACH, "State", "Reason"))
    blank["Port"] = model.keys.get("port") if model.line.get("port") else None
    for name, contact in contacts.items():
        model.line.after.append(model.line.copy({"NodeName": name, **blank, **contact}))
    for line in files.walk(CONF, "partitionname", "nodeset"):
        if peer in _listed(line, "nodes"):
            _join(line, contacts)
    for line in files.walk(GRES, "nodename"):
        if peer in _listed(line, "nodename"):
            line.after.append(line.copy({"NodeName": compress(contacts)}))


def add(files: Files, name: str, keys: Mapping[str, str], gres: Collection[str]) -> None:
    """Define a node above all others, where no DEFAULT line reaches it."""
    line = Statement.of({"NodeName": name, **keys})
    if others := files.walk(CONF, "nodename"):
        others[0].before.append(line)
    else:
        files.append(CONF, line)
    files.append(GRES, *statements("".join(f"NodeName={name} {each}\n" for each in gres)))


def partitions(files: Files) -> dict[str, Statement]:
    lines = {line.get("partitionname") or "": line for line in files.walk(CONF, "partitionname")}
    return {name: line for name, line in lines.items() if name.upper() != "DEFAULT"}


def is_default(line: Statement) -> bool:
    return (line.get("default") or "").lower() in ("yes", "true", "up", "1")


def enter(files: Files, name: str, pool: str | None) -> None:
    """Put a node in its pool's partition, or else in the default one."""
    known = partitions(files)
    partition = pool or next((key for key, line in known.items() if is_default(line)), "all")
    if partition in known:
        line, inherited = known[partition], None
        for each in takewhile(lambda each: each is not line, files.walk(CONF, "partitionname")):
            if (each.get("partitionname") or "").upper() == "DEFAULT":
                inherited = inherited if each.get("nodes") is None else each.get("nodes")
        if line.get("nodes") is None:  # A list of its own takes the place of the DEFAULT line's.
            line.update({"Nodes": inherited})
        _join(line, [name])
    else:
        files.append(CONF, Statement.of({"PartitionName": partition, "Nodes": name}))
