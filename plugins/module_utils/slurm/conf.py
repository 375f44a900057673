"""Read slurm.conf, and judge what a change to it needs."""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from .. import storage

MARK = "# Written by Motley"
FILES = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf")
SCRIPTS = "/etc/slurm/motley"
RECORDS = ("nodename", "partitionname", "downnodes", "nodeset", "frontendname")
DEEPEST = 10  # Of includes, so that a circle ends.
# Slurm's passwords are all in keys that end so.
SECRETS = r"(?i)(?<=pass=).*"
_PAIR = re.compile(r'([\w.]+)\s*=\s*("[^"]*"|\S*)')

_ALWAYS_RESTART = frozenset(
    [
        "accountingstoragebackuphost",
        "accountingstoragehost",
        "accountingstorageport",
        "authaltparameters",
        "authalttypes",
        "authinfo",
        "authtype",
        "communicationparameters",
        "credtype",
        "plugindir",
        "slurmctldpidfile",
        "slurmctldport",
        "slurmdpidfile",
        "slurmdport",
        "slurmduser",
        "slurmuser",
    ]
)
# From 23.11 a reconfigure starts fresh processes, which covers these too.
_RESTART_BEFORE_23_11 = frozenset(
    [
        "accountingstorageenforce",
        "accountingstoragetres",
        "grestypes",
        "maxjobcount",
        "maxnodecount",
        "mpidefault",
        "nodename",
        "selecttypeparameters",
        "slurmctldhost",
        "slurmctldparameters",
        "slurmdparameters",
        "slurmdspooldir",
        "statesavelocation",
    ]
)

Line = dict[str, str]


def parse(text: str) -> list[Line]:
    """Return each line's pairs in order, with keys in lower case, as Slurm ignores their case."""
    bare = (re.sub(r"(?<!\\)#.*", "", line).rstrip() for line in text.split("\n"))
    lines = []
    # A backslash joins lines with nothing in between, so it may split a list of hosts.
    for line in "\n".join(bare).replace("\\\n", "").split("\n"):
        include = re.fullmatch(r"\s*include\s+(\S+)", line, re.IGNORECASE)
        pairs = [("include", include[1])] if include else _PAIR.findall(line)
        if pairs:
            lines.append({k.lower(): v.strip('"').replace(r"\#", "#") for k, v in pairs})
    return lines


def read(path: Path, depth: int = 0) -> list[Line]:
    """Parse a file together with those that it includes."""
    lines = []
    for line in parse(storage.read(path) or ""):
        lines += included(path.parent, line["include"], depth) if "include" in line else [line]
    return lines


def included(directory: Path, pattern: str, depth: int = 0) -> list[Line]:
    names = glob.glob(str(directory / pattern.replace("%c", "*"))) if depth < DEEPEST else []
    return [line for name in sorted(names) for line in read(Path(name), depth + 1)]


def is_sites(files: Mapping[str, str]) -> bool:
    """Say whether these are a site's own files, which Motley edits once they are adopted."""
    return not files.get("slurm.conf", MARK).startswith(MARK)


def cluster_name(files: Mapping[str, str]) -> str:
    texts = (text for text in files.values() if "clustername" in text.lower())
    return next((x["clustername"] for t in texts for x in parse(t) if "clustername" in x), "")


def include_name(pattern: str, cluster: str) -> str:
    return pattern.replace("%c", cluster.lower())


def with_includes(directory: Path) -> dict[str, str]:
    """Return the usual files, and each that they include under the name that they give it."""
    texts: dict[str, str] = {}
    due = list(FILES)
    for pattern in due:
        name = include_name(pattern, cluster_name(texts)) if "%c" in pattern else pattern
        if name not in texts and (text := storage.read(directory / name)) is not None:
            texts[name] = text
            due += [line["include"] for line in parse(text) if "include" in line]
    return texts


def inlined(files: Mapping[str, str], name: str, keep: bool = False, depth: int = 0) -> str:
    """Return a file with those of `files` in place of its Include lines, or with `keep` after."""

    def content(line: re.Match[str]) -> str:
        other = include_name(line[1], cluster_name(files))
        if other not in files or depth >= DEEPEST:
            return line[0]
        return f"{line[0] if keep else ''}\n{inlined(files, other, keep, depth + 1)}\n"

    return re.sub(r"(?im)^[ \t]*include[ \t]+([^\s#]+).*", content, files.get(name, ""))


def on_disk(directory: Path) -> dict[str, str]:
    """Return the files that Motley looks after. A topology.conf may be the site's own."""
    texts = {name: text for name in FILES if (text := storage.read(directory / name)) is not None}
    if is_sites(texts):
        return with_includes(directory)
    if not texts.get("topology.conf", MARK).startswith(MARK):
        del texts["topology.conf"]
    return texts


def settings(lines: list[Line]) -> Line:
    """Return the keys that stand outside node and partition lines."""
    return {k: v for line in lines if next(iter(line)) not in RECORDS for k, v in line.items()}


def without_secrets(keys: Mapping[str, str]) -> Line:
    return {key: value for key, value in keys.items() if not re.search(SECRETS, f"{key}={value}")}


def named(lines: list[Line], key: str) -> list[Line]:
    """Return the node or partition lines, each with what the DEFAULT lines above it give it."""
    found: list[Line] = []
    defaults: Line = {}
    for line in lines:
        if line.get(key, "").upper() == "DEFAULT":
            defaults.update(line)
        elif key in line:
            found.append({**defaults, **line})
    return found


def version_of(text: str | None) -> tuple[int, int] | None:
    """Find a major release such as (22, 5) in a version or in the output of -V."""
    found = re.search(r"(\d\d)\.(\d\d)(?:\.|$)", text or "")
    return (int(found[1]), int(found[2])) if found else None


def needs_restart(
    old: Mapping[str, str | None], new: Mapping[str, str | None], version: tuple[int, int] | None
) -> bool:
    """Say whether going from one set of files to another takes more than a reconfigure."""
    modern = version is not None and version >= (23, 11)

    def fixed(files: Mapping[str, str | None]) -> object:
        def counts(key: str) -> bool:
            plugin = key.endswith(("type", "plugin", "plugins"))
            return key in _ALWAYS_RESTART or (
                not modern and (plugin or key in _RESTART_BEFORE_23_11)
            )

        texts = {name: text for name, text in files.items() if text}
        lines = [line for line in parse(inlined(texts, "slurm.conf")) if counts(next(iter(line)))]
        others = [] if modern else [parse(inlined(texts, name)) for name in FILES[1:]]
        return lines, others

    return fixed(old) != fixed(new)
